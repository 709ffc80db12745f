#include "server/watch/branch_watcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "server/watch/breakages.hpp"
#include "server/watch/run_report.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// The commits 0 to 9 follow each other. Commit b is a force push on top of commit 0.
class NumberedHistory final : public BranchHistory {
 public:
  Result<CommitLine> line(const Repository& /*repository*/, const std::string& tip) override {
    std::vector<std::string> commits;
    for (char digit = '0'; digit < (tip.front() == 'b' ? '1' : tip.front()); ++digit) {
      commits.push_back(ServerFixture::commit(digit));
    }
    commits.push_back(tip);
    return CommitLine(commits);
  }
  std::string subject(const Repository& /*repository*/, const std::string& /*commit*/) override {
    return "Tell @everyone";
  }
  std::string fork_point(const Repository& /*repository*/, const std::string& one,
                         const std::string& /*other*/) override {
    return one;
  }
};

class WatchedServer : public ServerFixture {
 public:
  WatchedServer() { config.webhooks[""] = {}; }

  RunId land(char digit) {
    store.receive(BranchPushed{{repository().name}, "main", commit(digit), "writer"});
    process();
    start_run(store.last_run_id());
    return store.last_run_id();
  }

  void end(RunId id, const std::vector<PlayedTest>& tests) {
    BotRun ended = run(id);
    const RunRecord record = played_run(
        {.id = id, .commit = ended.revision.commit, .repeat = ended.request->repeat.value_or(0)}, tests);
    store.transaction([&] {
      bot.queue().conclude(ended, {record.end.verdict});
      report_to_watch(store, ended, record);
    });
    watch();
  }

  // A new watcher takes each step, as after a restart.
  void watch() {
    const auto note = [&](const Bot&, const Repository&, const ConfirmedFailure& failure) {
      confirmed.push_back(failure);
    };
    while (BranchWatcher(bot, history, note).advance()) {
    }
    process();
  }

  std::optional<BotRun> next_probe() {
    const auto open = store.open_runs();
    const auto found = std::ranges::find_if(open, [](const BotRun& one) { return one.probe.has_value(); });
    return found == open.end() ? std::nullopt : std::optional(*found);
  }

  // Returns the tests that were probed.
  std::set<std::string> run_probes(const std::function<Attempt(char digit)>& attempt_at) {
    std::set<std::string> tests;
    while (const auto probe = next_probe()) {
      PlayedTest test{probe->probe->key.test};
      std::generate_n(std::back_inserter(test.attempts), *probe->request->repeat,
                      [&] { return attempt_at(probe->revision.commit.front()); });
      tests.insert(test.id);
      probed += probe->revision.commit.front();
      end(probe->id, {test});
    }
    return tests;
  }

  void break_at(char culprit) {
    end(land('0'), {good});
    end(land('8'), {bad});
    run_probes([&](char digit) { return digit >= culprit ? bad.attempts.front() : pass_attempt(); });
  }

  std::vector<std::string> events() {
    std::vector<std::string> names;
    for (const OutboxItem& item : store.undelivered_messages(Recipient::webhook)) {
      names.push_back(std::get<WebhookMessage>(item.message).event);
    }
    return names;
  }

  PlayedTest good{"./a", {pass_attempt()}};
  PlayedTest bad{"./a", {fail_attempt("AssertionError: the sum is wrong")}};
  NumberedHistory history;
  std::vector<ConfirmedFailure> confirmed;
  std::string probed;
};

TEST_CASE("a branch's state follows the order of commits, whatever order the runs end in") {
  const std::string results = GENERATE("ppf", "pfp", "fpf", "ffp");
  std::string order = "012";
  do {
    WatchedServer server;
    server.repository().on_failure.bisect = false;
    const std::vector runs{server.land('0'), server.land('1'), server.land('2')};
    for (const char digit : order) {
      const auto index = static_cast<size_t>(digit - '0');
      server.end(runs[index], {results[index] == 'p' ? server.good : server.bad});
    }
    INFO(results << " in the order " << order);
    CHECK(server.store.watch().state({"acme/engine", "main"}).is_red == (results.back() == 'f'));
    CHECK(server.open_run_ids().empty());
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a test without a result changes nothing, and one that is removed no longer counts") {
  WatchedServer server;
  const PlayedTest other{"./b", {pass_attempt()}};
  server.end(server.land('0'), {{"./a", {}}, other});
  CHECK(server.events().empty());
  server.end(server.land('1'), {server.bad, other});
  server.end(server.land('2'), {{"./a", {}}, other});
  CHECK(server.events() == Names{"branch.red"});
  server.end(server.land('3'), {other});
  CHECK(server.events() == Names{"branch.red", "branch.green"});
}

TEST_CASE("a cancelled run does not turn a branch red") {
  WatchedServer server;
  const RunId id = server.land('0');
  server.store.transaction([&] { server.bot.queue().stop_runs({"acme/engine"}, StopKind::cancel, "Stop"); });
  server.end(id, {server.bad});
  CHECK(server.events().empty());
}

TEST_CASE("the result of a commit that a force push has dropped no longer counts") {
  WatchedServer server;
  const RunId dropped = server.land('3');
  server.end(server.land('b'), {server.good});
  server.end(dropped, {server.bad});
  CHECK(server.events().empty());
}

TEST_CASE("the culprit's pull request gets one comment, and no probe sets a status") {
  WatchedServer server;
  server.repository().on_failure.waive_pr = true;
  server.forge.merged_commits[ServerFixture::commit('5')] = 1;
  server.break_at('5');
  server.end(server.land('9'), {server.bad});
  CHECK(server.open_run_ids().empty());
  REQUIRE(server.replies().size() == 1);
  CHECK(contains(server.replies().front(), "### This pull request broke `main`"));
  CHECK(contains(server.replies().front(), "the sum is wrong"));
  CHECK(contains(server.replies().front(),
                 fmt::format("proctor bisect ./a --good {} --bad {}", ServerFixture::commit('4'),
                             ServerFixture::commit('5'))));
  CHECK(server.events() == Names{"branch.red", "branch.culprit"});
  CHECK(server.state_of(ServerFixture::commit('5')) == "none");
  CHECK(server.state_of(ServerFixture::commit('8')) == "failure");
  REQUIRE(server.confirmed.size() == 1);
  CHECK(server.confirmed.front().culprit == ServerFixture::commit('5'));
  CHECK(server.confirmed.front().author == "author");
}

TEST_CASE("a culprit waits for a forge that is down, and is then announced once") {
  WatchedServer server;
  server.forge.merged_commits[ServerFixture::commit('5')] = 1;
  server.forge.errors["merged_pull"] = {"down", 503, true};
  server.break_at('5');
  CHECK(server.events() == Names{"branch.red"});
  server.forge.errors.clear();
  server.watch();
  CHECK(server.events() == Names{"branch.red", "branch.culprit"});
  CHECK(server.replies().size() == 1);
}

TEST_CASE("nobody is blamed for a flaky test") {
  WatchedServer server;
  server.repository().on_failure.waive_pr = true;
  server.end(server.land('0'), {server.good});
  server.end(server.land('8'), {server.bad});
  int attempts = 0;
  server.run_probes([&](char) { return ++attempts % 3 == 1 ? server.bad.attempts.front() : pass_attempt(); });
  CHECK(attempts > 0);
  CHECK(server.events() == Names{"branch.red"});
  CHECK(server.confirmed.empty());
}

TEST_CASE("a failure by chance does not hide a real one that follows it") {
  WatchedServer server;
  server.forge.merged_commits[ServerFixture::commit('5')] = 1;
  const auto attempt_at = [&](char digit) {
    return digit >= '5' ? server.bad.attempts.front() : pass_attempt();
  };
  server.end(server.land('0'), {server.good});
  for (const char digit : {'3', '8'}) {
    server.end(server.land(digit), {server.bad});
    server.run_probes(attempt_at);
  }
  CHECK(server.events() == Names{"branch.red", "branch.culprit"});
  CHECK(server.replies().size() == 1);
}

TEST_CASE("a search waits for the runs in its range, and yields to every other run") {
  WatchedServer server;
  server.end(server.land('0'), {server.good});
  const RunId between = server.land('6');
  server.end(server.land('8'), {server.bad});
  CHECK(!server.next_probe());
  server.end(between, {server.good});
  server.clock.advance(std::chrono::hours(48));
  server.say("/bot run");
  CHECK(server.bot.queue().in_order().back().probe);
  server.run_probes([&](char digit) { return digit >= '7' ? server.bad.attempts.front() : pass_attempt(); });
  CHECK(std::ranges::min(server.probed) == '6');
}

TEST_CASE("a search ends when its test passes again") {
  WatchedServer server;
  server.end(server.land('0'), {server.good});
  server.end(server.land('8'), {server.bad});
  REQUIRE(server.next_probe());
  server.end(server.land('9'), {server.good});
  CHECK(server.open_run_ids().empty());
  CHECK(server.store.watch().busy_branches().empty());
}

TEST_CASE("when many tests break at once, only the cheapest of the largest groups are searched for") {
  WatchedServer server;
  std::vector<PlayedTest> passing;
  std::vector<PlayedTest> failing;
  for (char name = 'a'; name <= 'z'; ++name) {
    passing.push_back({fmt::format("./{}", name), {pass_attempt()}});
    failing.push_back(
        {passing.back().id,
         {fail_attempt(fmt::format("Error: {} is bad", std::min(name, 'm')), name == 'x' ? 1 : 5)}});
  }
  server.end(server.land('0'), passing);
  server.end(server.land('8'), failing);
  const auto searched = server.run_probes([](char) { return pass_attempt(); });
  CHECK(searched.size() == k_most_searches_per_commit);
  CHECK(searched.contains("./x"));
}

TEST_CASE("without a bisection, waive_pr repeats the failure before it asks for a waiver") {
  WatchedServer server;
  server.repository().on_failure = {.bisect = false, .waive_pr = true};
  server.break_at('5');
  CHECK(server.probed == "88");
  REQUIRE(server.confirmed.size() == 1);
  CHECK(server.confirmed.front().culprit.empty());
}

}  // namespace
}  // namespace proctor::testing
