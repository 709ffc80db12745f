#include "server/commands/bot_command.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// Returns a connection that sees the fixture's file as version 5 left it.
Database store_of_version_5(const ServerFixture& server) {
  Database database(server.config.private_folder() + "/bot.db");
  database.run_script(
      "DROP TRIGGER run_list_gains; DROP TRIGGER run_list_follows; DROP VIEW run_list_rows; "
      "DROP TABLE run_list; DROP TABLE run_digests; DROP TABLE totals; "
      "UPDATE pulls SET body = json_remove(body, '$.author', '$.title'); PRAGMA user_version = 5");
  return database;
}

// Returns a connection that sees the fixture's file as version 1 left it, with one running run.
Database store_of_version_1(const ServerFixture& server, const std::string& command) {
  Database database = store_of_version_5(server);
  database.run_script(
      "DROP TRIGGER runs_need_request; ALTER TABLE runs DROP COLUMN request; "
      "DROP VIEW open_heads; DROP TABLE gate_commits; DROP TABLE gate_heads; DROP TABLE gate_evidence; "
      "DROP TABLE merge_groups; DROP TABLE gate_failed_fingerprints; "
      "DROP TABLE waiver_requests; DROP TABLE branches; DROP TABLE branch_reports; "
      "DROP TABLE gate_target_results; ALTER TABLE outbox DROP COLUMN urgency; "
      "PRAGMA user_version = 1");
  database.run("INSERT INTO runs (thread, standing, body) VALUES ('acme/engine#1', 'running', ?)",
               encode(BotRun{.command = command, .state = RunState::running}));
  return database;
}

}  // namespace

TEST_CASE("every flag of a run is stored with its request") {
  for (size_t i = 0;; ++i) {
    RunOptions request;
    const auto flags = bot_options(request);
    if (i == flags.size()) {
      break;
    }
    INFO(flags[i].names);
    REQUIRE(flags[i].take("7").has_value());
    CHECK(encode_run_request(request) != encode_run_request(RunOptions{}));
    const RunOptions stored = decode_run_request(encode_run_request(request)).value();
    CHECK(run_signature(stored) == run_signature(request));
    CHECK(stored.reuse == request.reuse);
  }
}

TEST_CASE_METHOD(ServerFixture, "the migration turns the command of an open run into its request") {
  store_of_version_1(*this, "/Bot run —stage-list “A” --repeat 2");
  BotStore upgraded(config.private_folder(), clock);
  upgraded.add_missing_requests(parse_run_request);
  const RunOptions request = upgraded.run(1).value().request.value();
  CHECK(request.selection.stage_list == Names{"A"});
  CHECK(request.repeat == 2);
}

TEST_CASE_METHOD(ServerFixture,
                 "a command that cannot be migrated does not become a request for a default run") {
  store_of_version_1(*this, "/bot run --no-such-flag");
  BotStore upgraded(config.private_folder(), clock);
  upgraded.add_missing_requests(parse_run_request);
  BotRun copy = upgraded.run(1).value();
  CHECK_FALSE(copy.request);
  upgraded.add(copy);
  CHECK_FALSE(upgraded.run(copy.id).value().request);
}

TEST_CASE_METHOD(
    ServerFixture,
    "a process that knows only version 1 can neither erase a request nor queue a run without one") {
  Database old = store_of_version_1(*this, "/bot run --post-merge");
  BotStore upgraded(config.private_folder(), clock);
  upgraded.add_missing_requests(parse_run_request);
  old.run("UPDATE runs SET standing = 'waiting', body = ? WHERE id = 1", encode(BotRun{}));
  CHECK(upgraded.run(1).value().request.value().selection.post_merge);
  CHECK_THROWS_AS(
      old.run("INSERT INTO runs (thread, standing, body) VALUES ('acme/engine#1', 'waiting', '{}')"),
      DatabaseError);
}

TEST_CASE_METHOD(ServerFixture, "the reuse in a store of version 3 holds until its fingerprint fails") {
  sources.forecast = [](const Revision& /*revision*/, const PlannedTest& /*test*/) {
    return TestForecast{.fingerprint = "a", .proof = ReusedResult{1}, .reused = true};
  };
  say("/bot retry");
  store_of_version_5(*this).run_script(
      "DROP TABLE merge_groups; DROP TABLE gate_failed_fingerprints; DROP INDEX gate_evidence_by_reuse; "
      "DROP TABLE waiver_requests; DROP TABLE branches; DROP TABLE branch_reports; "
      "DROP INDEX gate_evidence_by_reused_test; ALTER TABLE gate_heads DROP "
      "COLUMN last_id; "
      "PRAGMA user_version = 3");
  BotStore upgraded(config.private_folder(), clock);
  GateKeeper keeper(config, upgraded, clock);
  CHECK(keeper.view(repository().name, commit('a')).value().gate.state == GateState::success);
  upgraded.transaction([&] { keeper.end_reuse({.id = 2, .thread = {repository().name}}, {}, {{"a"}}); });
  process();
  CHECK(head_state() == "pending");
}

TEST_CASE_METHOD(ServerFixture, "a store of version 4 keeps its reuse, which no observation can end") {
  sources.forecast = [](const Revision& /*revision*/, const PlannedTest& /*test*/) {
    return TestForecast{.fingerprint = "a", .proof = ReusedResult{1}, .reused = true};
  };
  say("/bot retry");
  const TestKey entry = GateKeeper(config, store, clock)
                            .view(repository().name, commit('a'))
                            .value()
                            .requirements.value()
                            .tests.at(0)
                            .key.entry();
  store_of_version_5(*this).run_script(
      "DROP TABLE waiver_requests; DROP TABLE branches; DROP TABLE branch_reports; "
      "DROP INDEX gate_evidence_by_reused_test; "
      "UPDATE gate_evidence SET body = json_remove(body, '$.observed'); "
      "UPDATE pulls SET body = json_remove(body, '$.merged_ms'); PRAGMA user_version = 4");
  BotStore upgraded(config.private_folder(), clock);
  GateKeeper keeper(config, upgraded, clock);
  const auto state_after = [&](const FailedFingerprints& failed) {
    upgraded.transaction([&] { keeper.end_reuse({.id = 2, .thread = {repository().name}}, entry, failed); });
    return keeper.view(repository().name, commit('a')).value().gate.state;
  };
  CHECK(upgraded.open_pulls(repository().name).size() == 1);
  CHECK(upgraded.pulls_merged_since(repository().name, {}).empty());
  CHECK(state_after({{"other"}, true}) == GateState::success);
  CHECK(state_after({{"a"}}) == GateState::pending);
}

TEST_CASE_METHOD(ServerFixture,
                 "the runs in a store of version 5 are listed, and an older process can end one") {
  say("/bot run");
  store.receive(BranchPushed{{repository().name}, "main", commit('c'), "lead"});
  process();
  Database old = store_of_version_5(*this);
  old.run("INSERT INTO runs VALUES (3, 'acme/engine#1', 'failed', 'damaged', '')");
  BotStore upgraded(config.private_folder(), clock);
  const auto listed = [&](const RunFilter& filter) {
    return upgraded.boards().list(filter, 0, ListDirection::newer, 9);
  };
  CHECK(listed({}) == std::vector<RunId>{1, 2});
  CHECK(listed({.pull = 1, .author = "writer"}) == std::vector<RunId>{1});
  old.run("UPDATE runs SET standing = 'failed' WHERE id = 2");
  CHECK(upgraded.boards().last_post_merge({repository().name, "main"}, commit('c')).value().standing ==
        "failed");
}

TEST_CASE_METHOD(ServerFixture, "the list of runs has filters, and goes on from a run in both directions") {
  const auto add = [&](BotRun run) {
    run.thread.repository = run.thread.repository.empty() ? repository().name : run.thread.repository;
    store.add(run);
  };
  add({.thread = {"", 1}, .revision = {commit('a'), "main"}, .user = "writer"});
  add({.revision = {commit('b'), "main"},
       .user = "Lead",
       .state = RunState::ended,
       .verdict = Verdict::failed});
  add({.revision = {commit('b'), "release/1"}, .user = "lead"});
  add({.revision = {commit('b'), "main"}, .probe = ProbeRequest{}});
  add({.revision = {commit('b'), "main"}, .schedule = ScheduledRun{}});
  add({.revision = {commit('b'), "main"}, .group = MergeGroup{1}});
  add({.revision = {commit('b'), "main"}, .baseline = Baseline{1}});
  add({.thread = {"acme/other", 1}, .revision = {commit('b'), "main"}});
  using Ids = std::vector<RunId>;
  const auto listed = [&](const RunFilter& filter) {
    return store.boards().list(filter, 99, ListDirection::older, 9);
  };
  CHECK(listed({.repository = "ACME/engine", .pull = 1}) == Ids{7, 6, 1});
  CHECK(listed({.author = "LEAD"}) == Ids{3, 2});
  CHECK(listed({.author = "author"}) == Ids{7, 6, 1});
  CHECK(listed({.branch = "main", .author = "lead"}) == Ids{2});
  CHECK(listed({.standing = "failed"}) == Ids{2});
  CHECK(listed({.kind = "post-merge"}) == Ids{3, 2});
  CHECK(listed({.kind = "search"}) == Ids{4});
  CHECK(listed({.kind = "schedule"}) == Ids{5});
  CHECK(listed({.kind = "merge-queue"}) == Ids{6});
  CHECK(store.boards().list({}, 5, ListDirection::older, 2) == Ids{4, 3});
  CHECK(store.boards().list({}, 5, ListDirection::newer, 2) == Ids{6, 7});
  CHECK(store.boards().last_post_merge({repository().name, "main"}, commit('b')).value().id == 2);
}

TEST_CASE_METHOD(ServerFixture,
                 "the events of one pull request are handed out in order, and others do not wait for them") {
  store.receive(PullChanged{{"r", 1}, "first"});
  store.receive(PullChanged{{"r", 1}, "second"});
  store.receive(PullChanged{{"r", 2}, "other"});
  const InboxItem first = store.claim_event().value();
  CHECK(std::get<PullChanged>(store.claim_event().value().event).head == "other");
  store.postpone(first, Seconds(5), true);
  store.release(first);
  CHECK_FALSE(store.claim_event());
  clock.advance(Seconds(5));
  CHECK(store.claim_event().value().id == first.id);
}

}  // namespace proctor::testing
