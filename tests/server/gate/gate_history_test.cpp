// The gate when something changes around a pull request: its target, another pull request, or a reused pass.

#include "base/text.hpp"
#include "server/gate/gate_recorder.hpp"
#include "support/catch.hpp"
#include "support/records.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// Every merge has the stages of its base. `./a` is required, and `./late` is not.
struct MovingTarget : ServerFixture {
  MovingTarget() {
    sources.files_at = [this](const std::string& id) {
      return on_target.at(std::string(split(id, ' ').back()));
    };
    commit_to_target("- {name: H100-Post-Merge, list: late}\n");
  }

  void commit_to_target(const std::string& stages, const std::string& waives = "") {
    sources.tip = commit(static_cast<char>('0' + on_target.size()));
    on_target[sources.tip] = {.stages = "- {name: CPU-One, list: plain}\n" + stages,
                              .plain = "./a\n",
                              .lists = "late: [{condition: {}, tests: [./late]}]\n",
                              .waives = waives};
  }
  // Also ends the run on the target that a failure may bring about.
  void play(const std::string& command, const std::map<std::string, Outcome>& attempts = {}, int number = 1) {
    say(command, "writer", number);
    finish_run(store.last_run_id(), Verdict::passed, attempts);
    for (const RunId id : open_run_ids()) {
      finish_run(id, Verdict::passed);
    }
  }

  std::map<std::string, Files> on_target;
  const std::map<std::string, Outcome> late_fails{{"./late", Outcome::failed}};
};

// The target has passed `./a` in CPU-One and CPU-Two.
struct ReusingPull : ServerFixture {
  ReusingPull() {
    sources.files.stages += "- {name: CPU-Three, list: own}\n- {name: CPU-Four, list: own}\n";
    sources.files.lists = "own: [{condition: {}, tests: [./own]}]\n";
    sources.forecast = [this](const Revision& /*revision*/, const PlannedTest& test) {
      return test.id != "./a" ? TestForecast{}
             : has_failed_elsewhere
                 ? TestForecast{.fingerprint = "a"}
                 : TestForecast{.fingerprint = "a", .proof = ReusedResult{1}, .reused = true};
    };
  }

  // Only the server hears of this failure, so `./a` can be reused again, as after a later pass.
  void fail_on_target(Outcome outcome) {
    const BotRun on_target{.id = 77, .thread = {repository().name}, .revision = {sources.tip, "main"}};
    const StageDefinition stage{.name = "CPU-One"};
    const Plan plan{.stages = {{.name = stage.name, .definition = &stage, .tests = {{.id = "./a"}}}}};
    std::optional<GateRecorder> recorder;
    store.transaction([&] { recorder.emplace(config, store, clock, on_target, plan, std::nullopt); });
    recorder->on_event(TestFinished{.result = {.outcome = outcome, .fingerprint = "a"}},
                       played_run({}, {{"./a", {fail_attempt("ValueError: a")}}}));
    process();
  }

  bool has_failed_elsewhere = false;
};

}  // namespace

TEST_CASE_METHOD(MovingTarget, "a failure follows its test when the target renames or replaces its stage") {
  play("/bot run --stage-list H100-Post-Merge", late_fails);
  commit_to_target(std::string("- {name: H100-New-Post-Merge, list: late}\n") +
                   GENERATE("", "- {name: H100-Post-Merge, list: late, disabled: old}\n",
                            "- {name: H100-Post-Merge, list: plain}\n"));
  play("/bot run", {{"./late", Outcome::not_run}});
  CHECK(head_state() == "failure");
  CHECK(contains(replies().back(), "`./late` in `H100-New-Post-Merge` failed in run 1"));
  play("/bot retry");
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(MovingTarget, "a failure follows a step that the target renames") {
  commit_to_target("- {name: CPU-Post-Merge, run: [./late]}\n");
  play("/bot run --stage-list CPU-Post-Merge", late_fails);
  commit_to_target("- {name: CPU-New-Post-Merge, run: [./late]}\n");
  play("/bot run", late_fails);
  CHECK(head_state() == "failure");
}

TEST_CASE_METHOD(MovingTarget, "a failure ends if no stage with its hardware has its test any longer") {
  play("/bot run --stage-list H100-Post-Merge", late_fails);
  commit_to_target(GENERATE("", "- {name: H100-2_GPUs-Post-Merge, list: late}\n"));
  play("/bot run", late_fails);
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(MovingTarget, "a pull request does not get the passes of another with the same head") {
  push(commit('a'), 2);
  play("/bot run", {}, 2);
  play("/bot run --stage-list H100-Post-Merge");
  CHECK(head_state() == "pending");
  play("/bot retry");
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(MovingTarget, "another pull request's pass on its earlier head clears no failure") {
  push(commit('b'), 2);
  push(commit('a'), 2);
  play("/bot run --stage-list H100-Post-Merge", late_fails);
  push(commit('b'), 2);
  play("/bot run --stage-list H100-Post-Merge", {}, 2);
  push(commit('c'));
  play("/bot run --stage-list CPU-One");
  CHECK(head_state() == "failure");
}

TEST_CASE_METHOD(MovingTarget,
                 "a head that comes back takes the later heads' failures to a new pull request") {
  push(commit('b'));
  play("/bot run --stage-list H100-Post-Merge", late_fails);
  push(commit('a'));
  push(commit('a'), 2);
  play("/bot run --stage-list CPU-One", {}, 2);
  CHECK(head_state(2) == "failure");
}

TEST_CASE_METHOD(MovingTarget, "with the head tested alone, a result ends with the waiver that it needed") {
  repository().test = TestedCommit::head;
  const std::string stages = "- {name: H100-Post-Merge, list: late}\n";
  commit_to_target(stages, GENERATE("./a XFAIL (bug)\n", "./a UNSTABLE (bug)\n"));
  play("/bot run", {{"./a", Outcome::failed}});
  REQUIRE(head_state() == "success");
  commit_to_target(stages);
  play("/bot run --stage-list H100-Post-Merge");
  CHECK(head_state() == "pending");
}

TEST_CASE_METHOD(ServerFixture,
                 "with the head tested alone, a pass ends with the waiver of one of its cases") {
  repository().test = TestedCommit::head;
  sources.files = {
      .config = "runners: [{match: '*.py*', kind: pytest}]\n",
      .stages = "- {name: CPU-One, list: plain}\n- {name: CPU-Two, run: [./step]}\n",
      .plain = "test_a.py\n",
      .waives = GENERATE("test_a.py::test_b SKIP (bug)\n", "full:CPU/test_a.py::test_b XFAIL (bug)\n")};
  say("/bot run");
  finish_run(1, Verdict::passed);
  const auto state_after_new_base = [&](char digit) {
    sources.tip = commit(digit);
    say("/bot run --stage-list CPU-Two");
    finish_run(store.last_run_id(), Verdict::passed);
    return head_state();
  };
  CHECK(state_after_new_base('1') == "success");
  sources.files.waives.clear();
  CHECK(state_after_new_base('2') == "pending");
}

TEST_CASE_METHOD(ReusingPull, "a run that is killed reuses nothing") {
  sources.files.stages = "- {name: CPU-One, list: plain}\n";
  say("/bot run");
  has_failed_elsewhere = GENERATE(true, false);
  say("/bot kill");
  CHECK(head_state() == "error");
  say("/bot retry");
  CHECK(head_state() == (has_failed_elsewhere ? "pending" : "success"));
}

TEST_CASE_METHOD(ReusingPull,
                 "reuse does not add up with a later run once its fingerprint has failed elsewhere") {
  say("/bot run --stage-list CPU-Three");
  finish_run(1, Verdict::passed);
  has_failed_elsewhere = GENERATE(true, false);
  say("/bot run --stage-list CPU-Four");
  finish_run(2, Verdict::passed);
  CHECK(head_state() == (has_failed_elsewhere ? "pending" : "success"));
}

TEST_CASE_METHOD(ReusingPull, "a failure elsewhere ends a green that rests on reuse, without a new run") {
  say("/bot run --stage-list CPU-Three,CPU-Four");
  finish_run(1, Verdict::passed);
  fail_on_target(Outcome::xfailed);
  REQUIRE(head_state() == "success");
  fail_on_target(GENERATE(Outcome::failed, Outcome::timeout, Outcome::flaky, Outcome::cancelled));
  CHECK(head_state() == "pending");
  CHECK(contains(replies().back(), "`./a` in `CPU-One` failed in run 77"));

  clock.advance(std::chrono::days(100));
  store.gate().prune(clock.wall_time());
  CHECK(contains(say("/bot status"), "The status is pending"));
}

TEST_CASE_METHOD(ReusingPull, "a retry reuses a test again if it has passed since its failure elsewhere") {
  say("/bot run --stage-list CPU-Three,CPU-Four");
  finish_run(1, Verdict::passed);
  fail_on_target(Outcome::failed);
  say("/bot retry");
  CHECK(open_run_ids().empty());
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ReusingPull, "a failure elsewhere ends the reuse of a run that is still going") {
  say("/bot run --stage-list CPU-Three,CPU-Four");
  const auto prepared =
      sources.plan(repository(), run(1).revision, run(1).request.value(), bot.gate().query_for(run(1)));
  finish_run(1, Verdict::cancelled);
  say("/bot run --stage-list CPU-Three,CPU-Four --disable-reuse-test");
  fail_on_target(Outcome::failed);
  store.transaction([&] { bot.gate().add_reuse(run(2), prepared.value().gate.value().reusable); });
  finish_run(2, Verdict::passed);
  CHECK(head_state() == "pending");
}

TEST_CASE_METHOD(ReusingPull, "a failure elsewhere leaves a pull request its own pass on this merge") {
  has_failed_elsewhere = true;
  say("/bot run");
  finish_run(1, Verdict::passed);
  fail_on_target(Outcome::failed);
  CHECK(contains(say("/bot status"), "The status is success"));
}

TEST_CASE_METHOD(ReusingPull, "reuse that was expected does not stand in for a test that its run lost") {
  say("/bot run");
  finish_run(1, Verdict::passed, {{"./a", Outcome::not_run}});
  CHECK(head_state() != "success");
}

TEST_CASE_METHOD(MovingTarget, "killing a run that nothing requires leaves the status to the evidence") {
  on_target.at(sources.tip).stages = "- {name: H100-Post-Merge, list: late}\n";
  say("/bot run --stage-list H100-Post-Merge");
  say("/bot kill");
  CHECK(head_state() == "success");
  CHECK(contains(forge.statuses.back().description, "No test is required"));
}

}  // namespace proctor::testing
