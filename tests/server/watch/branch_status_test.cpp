#include "server/watch/branch_status.hpp"

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "server/watch/breakages.hpp"
#include "server/watch/tip_follower.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// Each letter stands for the run of one commit, from the tip back. The commits are named "0", "1" and so on,
// and the tip has the oldest run.
BranchStatus status_of(const std::string& letters, const BranchState& watch = {}, bool is_confirmed = true) {
  const std::map<char, CommitResult> results{{'-', CommitResult::untested}, {'w', CommitResult::waiting},
                                             {'r', CommitResult::running},  {'P', CommitResult::passed},
                                             {'F', CommitResult::failed},   {'?', CommitResult::no_verdict}};
  std::vector<std::string> commits;
  for (size_t i = 0; i < letters.size(); ++i) {
    commits.push_back(std::to_string(i));
  }
  const auto run_of = [&](const std::string& commit) {
    return CommitRun{results.at(letters.at(std::stoul(commit))), std::stol(commit) + 1};
  };
  return assess_branch({.commit = "0", .is_confirmed = is_confirmed}, commits, run_of, watch);
}

class FollowedServer : public ServerFixture {
 public:
  FollowedServer() {
    sources.branches = {{"main", commit('1')}, {"topic", commit('9')}};
    note_default_branch(store, repository().name, "main");
    follower.advance();
  }

  void deliver_push(char digit) { store.receive(BranchPushed{{repository().name}, "main", commit(digit)}); }
  void wait(double seconds) {
    clock.advance(Seconds(seconds));
    follower.advance();
  }
  // Such as "1", or "1?" for a tip in doubt.
  std::string tips() {
    std::string text;
    for (const KnownTip& tip : known_tips(store, config, repository(), clock.wall_time())) {
      text += tip.commit.substr(0, 1) + (tip.is_confirmed ? "" : "?");
    }
    return text;
  }

  TipFollower follower{bot};
};

}  // namespace

TEST_CASE("a branch is green only if its tip has passed") {
  const std::string letters = "-wrPF?";
  for (const char tip : letters) {
    for (const char parent : letters) {
      INFO(std::string({tip, parent}));
      CHECK((status_of({tip, parent, 'P'}).colour == BranchColour::green) == (tip == 'P'));
      CHECK(status_of({tip, parent, 'P'}, {}, false).colour != BranchColour::green);
    }
  }
  CHECK(status_of("P", {}, false).colour == BranchColour::unconfirmed);
  CHECK(status_of("rP").colour == BranchColour::testing);
  CHECK(status_of("?P").colour == BranchColour::unknown);
  CHECK(status_of("-PF").colour == BranchColour::unknown);
}

TEST_CASE("a branch is red from the first failure after its last pass, until a later commit passes") {
  const BranchStatus status = status_of("r-F?F-PF");
  CHECK(status.colour == BranchColour::red);
  CHECK(status.last_failure == 2);
  CHECK(status.red_since == 4);
  CHECK(status.last_green == 6);
  CHECK(status_of("FF").red_since == 1);
  CHECK_FALSE(status_of("PF").red_since);
}

TEST_CASE("a culprit without a run of its own begins the red commits, unless a pass has followed it") {
  const auto with_culprit = [](const char* commit) {
    return BranchState{.breakages = {{.culprit = CulpritCommit{commit}}}};
  };
  CHECK(status_of("F--P-", with_culprit("2")).red_since == 2);
  CHECK(status_of("F--P-", with_culprit("4")).red_since == 0);
  CHECK(status_of("F--", with_culprit("dropped")).red_since == 0);
}

TEST_CASE("the watch decides the colour where the verdicts of runs cannot") {
  CHECK(status_of("?F", {.tip = {"0", 1}, .is_red = false}).colour == BranchColour::unknown);
  CHECK(status_of("P", {.tip = {"0", 1}, .is_red = true}).colour == BranchColour::red);
  CHECK(status_of("F", {.tip = {"0", 1}, .is_red = false}).colour == BranchColour::red);
  CHECK(status_of("r", {.tip = {"older", 7}, .is_red = true}).colour == BranchColour::red);
  CHECK(status_of("P", {.tip = {"dropped", 7}, .is_red = true}).colour == BranchColour::green);
}

TEST_CASE("a search without a culprit names the commits that are left") {
  Breakage breakage{.commits = {{"0"}, {"1"}, {"2"}, {"3"}, {"4"}},
                    .probes = {{1, "1", {ProbeOutcome::passed}}}};
  CHECK(search_progress(breakage, {}).ending.empty());
  CHECK(search_progress(breakage, {}).candidates == Names{"2", "3", "4"});
  breakage.is_open = false;
  CHECK(search_progress(breakage, {}).ending == "the search was stopped");
  CHECK(search_progress(breakage, Seconds(0)).ending == "the search reached its limit");
  for (auto step = next_search_step(breakage, {}); std::holds_alternative<BisectProbe>(step);
       step = next_search_step(breakage, {})) {
    const std::string commit = std::get<BisectProbe>(step).commit;
    breakage.probes.push_back({1,
                               commit,
                               {commit == "2"  ? ProbeOutcome::not_built
                                : commit < "2" ? ProbeOutcome::passed
                                               : ProbeOutcome::failed}});
  }
  CHECK(search_progress(breakage, {}).ending == "some commits could not be tested");
  CHECK(search_progress(breakage, {}).candidates == Names{"2", "3"});
}

TEST_CASE_METHOD(FollowedServer, "a push puts the tip in doubt until git agrees, even if it is a duplicate") {
  CHECK(tips() == "1");
  for (const char digit : {'2', '1', '2'}) {
    deliver_push(digit);
    CHECK(tips() == std::string{digit, '?'});
    sources.branches["main"] = commit(digit);
    wait(0);
    CHECK(tips() == std::string{digit});
  }
}

TEST_CASE_METHOD(FollowedServer, "git overrules a late delivery, but not at once") {
  deliver_push('0');
  wait(0);
  wait(1);
  CHECK(tips() == "0?");
  wait(2);
  CHECK(tips() == "1");
}

TEST_CASE_METHOD(FollowedServer,
                 "a push that git lists late is the tip soon after, and not only at the next poll") {
  deliver_push('2');
  for (const double pause : {0.0, 3.0, 3.0}) {
    wait(pause);
  }
  CHECK(tips() == "1");
  sources.branches["main"] = commit('2');
  wait(6);
  CHECK(tips() == "2");
}

TEST_CASE_METHOD(FollowedServer,
                 "a tip follows a push whose delivery is lost, and is in doubt while nobody asks git") {
  sources.branches["main"] = commit('2');
  const size_t calls = sources.log.size();
  wait(1);
  CHECK(sources.log.size() == calls);
  wait(config.forge.poll.count());
  CHECK(tips() == "2");
  clock.advance(4 * config.forge.poll);
  CHECK(tips() == "2?");
  sources.branches.erase("main");
  wait(0);
  CHECK(tips().empty());
}

}  // namespace proctor::testing
