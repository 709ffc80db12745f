#include "app/waive/verify.hpp"
#include "base/date.hpp"
#include "server/state/confirmed_failure.hpp"
#include "server/waivers/automatic_requests.hpp"
#include "server/waivers/current_failures.hpp"
#include "server/waivers/own_pulls.hpp"
#include "server/waivers/proposal_text.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE("waiver requests stay in order within a repository, and a key counts once") {
  ServerFixture server;
  WaiverRequestTable& table = server.store.waiver_requests();
  const WallTime now = server.clock.wall_time();
  table.add({.key = "first", .thread = {"acme/engine"}});
  table.add({.key = "second", .thread = {"acme/engine"}});
  table.add({.key = "other", .thread = {"acme/other"}});
  CHECK(table.claim(now)->tries == 1);
  CHECK(table.claim(now)->tries == 2);
  table.postpone("first", now + std::chrono::seconds(5), false);
  CHECK(table.claim(now)->request.key == "other");
  table.complete("other");
  CHECK_FALSE(table.claim(now));
  CHECK(table.claim(now + std::chrono::seconds(5))->tries == 2);
  table.complete("first");
  table.add({.key = "first", .thread = {"acme/engine"}});
  CHECK(table.claim(now)->request.key == "second");
}

TEST_CASE("a confirmed failure asks for one waiver, with an owner and an expiry date") {
  ServerFixture server;
  ConfirmedFailure failure{.id = "7",
                           .branch = "main",
                           .commit = server.commit('b'),
                           .tests = {{"./a"}},
                           .error = "ValueError",
                           .culprit = server.commit('c'),
                           .author = "ann"};
  const auto ask = [&] {
    request_waiver(server.bot, server.repository(), failure);
    auto claimed = server.store.waiver_requests().claim(server.clock.wall_time());
    server.store.waiver_requests().complete(claimed ? claimed->request.key : "");
    return claimed;
  };
  const WaiverRequest request = ask()->request;
  CHECK(request.owner == "@ann");
  CHECK(request.reason == "fails since ccccccc: ValueError");
  CHECK(parse_date(request.expires) == date_of(server.clock.wall_time()) + std::chrono::days(14));
  CHECK_FALSE(ask());

  failure = {.id = "8", .branch = "main", .commit = server.commit('b')};
  CHECK(ask()->request.owner == "@lead");
}

TEST_CASE("a verification asks to remove only the waivers that passed") {
  ServerFixture server;
  const auto verified = [](const std::string& line, TrialVerdict verdict) {
    return VerifiedWaiver{{.line = line}, {verdict, {{.stage = "H100-X", .detail = "20 of 20 passed"}}}};
  };
  request_removal(
      server.store, {.id = 3, .thread = {"acme/engine"}},
      {.waivers = {verified("a SKIP", TrialVerdict::failed), verified("b SKIP", TrialVerdict::passed),
                   verified("c SKIP", TrialVerdict::unproven)}});
  const auto passed = server.store.waiver_requests().claim(server.clock.wall_time())->request.passed;
  REQUIRE(passed.size() == 1);
  CHECK(passed.front().line == "b SKIP");
  CHECK(passed.front().tallies == Names{"H100-X: 20 of 20 passed"});
}

TEST_CASE("a test fails where its newest result in that stage is a failure") {
  const StageHeader other_shard{.name = "H100-X-2", .group = "H100-X", .gpu = "H100"};
  const StageHeader other_stage{.name = "A10-X", .group = "A10-X", .gpu = "A10"};
  const std::vector runs{
      played_run({3}, {{"fixed", {pass_attempt()}}, {"broken", {pass_attempt()}}}, other_shard),
      played_run({2}, {{"broken", {fail_attempt("new")}}}, other_stage),
      played_run({1}, {{"fixed", {fail_attempt("old")}}, {"nightly", {fail_attempt("old")}}})};
  Names found;
  for (const CurrentFailure& current : newest_failures(runs, {})) {
    found.push_back(current.failure.test + " " + current.failure.stage + " " + std::to_string(current.run));
  }
  CHECK(found == Names{"broken A10-X 2", "nightly H100-X-1 1"});
}

TEST_CASE("a test's name cannot act in a title or in a branch's name") {
  const WaiverRequest request{.branch = "main"};
  const EditSummary edit{.added = {{.test = "a.py::t[fixes #1, @all `..lock]"}}};
  CHECK(proposal_title(request, edit) == "Waive a.py::t[fixes _1, _all _..lock]");
  CHECK(proposal_branch(request, edit).starts_with("proctor/waivers/add-a-py-t-fixes-1-all-lock-"));
  CHECK(proposal_branch(request, edit) != proposal_branch({.branch = "release/1"}, edit));
}

TEST_CASE("only the server's own commit, proposed to its own target, runs without a command") {
  ServerFixture server;
  remember_own_commit(server.store, "acme/engine", server.commit('b'), "main");
  server.pull().source_branch = "proctor/waivers/add-a-1";
  server.pull().from_fork = true;
  server.push(server.commit('b'));
  server.pull().from_fork = false;
  server.pull().branch = "release/1";
  server.announce();
  CHECK(server.open_run_ids().empty());

  server.pull().branch = "main";
  server.announce();
  server.announce();
  REQUIRE(server.open_run_ids().size() == 1);
  CHECK(server.replies().size() == 1);
  server.push(server.commit('c'));
  CHECK(server.open_run_ids().empty());
}

TEST_CASE("the bot's own branches are never watched") {
  CHECK_FALSE(Repository{.branches = {"*"}}.watches("proctor/waivers/add-a-1", false));
}

}  // namespace proctor::testing
