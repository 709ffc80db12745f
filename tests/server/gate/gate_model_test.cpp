// Plays random pull requests through the real command handler, planner, scheduler, queue, gate and store. An
// oracle that shares no code with the gate judges every status from a log of what was executed.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "server/gate/gate_recorder.hpp"
#include "server/workers/run_launcher.hpp"
#include "support/fake_executor.hpp"
#include "support/property.hpp"
#include "support/records.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {
namespace {

// One side of a merge. Each test reads a file that the pull request edits, and one that the target edits.
struct ModelCode {
  std::map<std::string, int> versions;
  bool unwaives = false;      // ./waived
  bool adds = false;          // ./added
  bool waives_multi = false;  // which is not required
};

struct ModelMerge {
  ModelCode head;
  ModelCode target;
  std::string base;
  std::string tree;

  // The oracle's idea of "the same code". ./doubt has no fingerprint.
  std::string content(const std::string& test) const {
    const auto version = [&](const ModelCode& code) {
      return code.versions.contains(test) ? code.versions.at(test) : 0;
    };
    return test == "./doubt" ? tree : fmt::format("{} {} {}", test, version(head), version(target));
  }
  Names required() const {
    Names tests{"./a", "./b", "./doubt", "./alone"};
    std::ranges::copy(changed(), std::back_inserter(tests));
    return tests;
  }
  Names changed() const {
    Names tests;
    for (const auto& [test, is_changed] : {std::pair{"./waived", head.unwaives}, {"./added", head.adds}}) {
      if (is_changed) {
        tests.emplace_back(test);
      }
    }
    return tests;
  }
};

struct ModelExecution {
  std::string test;
  std::string content;
  std::string base;  // for a run of the target, its own commit
  bool on_target = false;
  Outcome outcome = Outcome::not_run;
  std::string error;
};

// Returns why `success` would be false, or nothing.
std::string model_objection(const ModelMerge& merge, const std::vector<ModelExecution>& log) {
  const auto count = [&](const std::string& test, const auto& accepts) {
    return std::ranges::count_if(log, [&](const ModelExecution& one) {
      return one.test == test && one.content == merge.content(test) && accepts(one);
    });
  };
  for (const std::string& test : merge.required()) {
    if (count(test, [](const ModelExecution& one) { return is_acceptable(one.outcome); }) == 0) {
      return test + " has no result";
    }
  }
  if (count("./alone", [](const ModelExecution& one) {
        return is_acceptable(one.outcome) && one.outcome != Outcome::skipped;
      }) == 0) {
    return "a GPU stage has only skipped";
  }
  for (const std::string& test : merge.changed()) {
    if (count(test, [](const ModelExecution& one) { return !one.on_target && is_acceptable(one.outcome); }) <
            3 ||
        count(test, [](const ModelExecution& one) { return !one.on_target && is_failure(one.outcome); }) >
            0) {
      return test + " has not passed all of three runs";
    }
  }
  Names live = merge.required();
  live.emplace_back(merge.head.waives_multi ? "" : "./multi");
  for (auto failure = log.begin(); failure != log.end(); ++failure) {
    if (failure->on_target || !is_failure(failure->outcome) || std::ranges::count(live, failure->test) == 0) {
      continue;
    }
    const bool is_back = failure->content == merge.content(failure->test);
    const bool is_cleared = std::any_of(failure, log.end(), [&](const ModelExecution& later) {
      return later.test == failure->test && !later.on_target &&
             (is_back ? later.outcome == Outcome::passed && later.content == failure->content
                      : is_acceptable(later.outcome));
    });
    const bool is_excused =
        failure->test == "./multi" && std::ranges::any_of(log, [&](const ModelExecution& there) {
          return there.on_target && there.test == failure->test && there.base == failure->base &&
                 there.error == failure->error;
        });
    if (!is_cleared && !is_excused) {
      return "the failure of " + failure->content + " stands";
    }
  }
  return "";
}

class GateModel : ServerFixture {
 public:
  GateModel() {
    repository().post_merge = true;
    m_codes[commit('a')] = m_codes[sources.tip] = {};
    sources.files_at = [this](const std::string& id) { return files_of(merge_of(id).head); };
    sources.forecast = [this](const Revision& revision, const PlannedTest& test) {
      return forecast(revision, test);
    };
  }

  void step() {
    const std::vector<std::function<void()>> actions{
        [&] { push_edit(); },
        [&] { push_edit(); },
        [&] { push(m_heads[static_cast<size_t>(any_int(0, static_cast<int>(m_heads.size()) - 1))], m_pull); },
        [&] { commit_to_target(); },
        [&] { reopen_as_another(); },
        [&] { command("run"); },
        [&] { command("run --add-multi-gpu-test --disable-fail-fast"); },
        [&] {
          command("run --stage-list " + pick({"H100-One", "H100-Two", "H100-2_GPUs-Multi"}));
        },
        [&] {
          command("run --repeat 2 --test " + pick({"./a", "./b", "./multi"}));
        },
        [&] { command("retry"); }};
    actions[static_cast<size_t>(any_int(0, static_cast<int>(actions.size()) - 1))]();
    for (int turn = any_int(0, 3); turn > 0 && !open_run_ids().empty(); --turn) {
      carry_out(open_run_ids().front(), true);
    }
    check();
  }

  // The author fixes everything, runs a part, and then does what the comment says.
  void reach_green() {
    ModelCode fixed = m_codes.at(head());
    for (const char* test : {"./a", "./b", "./doubt", "./alone", "./multi", "./waived", "./added"}) {
      fixed.versions[test] = k_fixed;
    }
    push_code(fixed);
    m_is_calm = true;
    command(pick({"run", "run --stage-list H100-Two", "retry"}));
    run_all();
    if (head_state(m_pull) != "success") {
      RC_ASSERT(contains(replies().back(), "`/bot retry` runs"));
      command("retry");
      run_all();
    }
    RC_ASSERT(head_state(m_pull) == "success");
  }

  int greens = 0;
  int reds = 0;

 private:
  static constexpr int k_fixed = 1000;
  enum class Behaviour { passes, fails, fails_otherwise, flaky, skips, fails_as_expected };
  enum class Mishap { none, kill, push, server_stops, crash };

  static std::string pick(const Names& names) {
    return names[static_cast<size_t>(any_int(0, static_cast<int>(names.size()) - 1))];
  }
  static Files files_of(const ModelCode& code) {
    return {.stages =
                "- {name: H100-One, list: plain}\n- {name: H100-Two, list: two}\n"
                "- {name: H100-2_GPUs-Multi, list: multi}\n",
            .plain = std::string("./a\n./b\n./doubt\n./waived\n") + (code.adds ? "./added\n" : ""),
            .lists = "two: [{condition: {}, tests: [./alone]}]\nmulti: [{condition: {}, tests: [./multi]}]\n",
            .waives = std::string(code.unwaives ? "" : "./waived SKIP (x)\n") +
                      (code.waives_multi ? "./multi SKIP (y)\n" : "")};
  }

  std::string head() { return pull(m_pull).head; }
  std::string new_commit(const ModelCode& code) {
    std::string id = fmt::format("{:07}{:033}", m_codes.size(), 0);
    m_codes[id] = code;
    return id;
  }
  // `id` is a commit of the target, or a merge as FakeSources names it.
  ModelMerge merge_of(const std::string& id) const {
    const auto words = split(id, ' ');
    const std::string base(words.back());
    return {words.size() > 1 ? m_codes.at(std::string(words[2])) : ModelCode{}, m_codes.at(base), base, id};
  }

  void push_code(const ModelCode& code) { push(m_heads.emplace_back(new_commit(code)), m_pull); }
  void push_edit() {
    ModelCode code = m_codes.at(head());
    const std::string what =
        pick({"./a", "./alone", "./multi", "./waived", "./added", "docs", "unwaive", "add", "waive"});
    code.versions[what] = any_int(0, 2);
    code.unwaives = code.unwaives != (what == "unwaive");
    code.adds = code.adds != (what == "add");
    code.waives_multi = code.waives_multi != (what == "waive");
    push_code(code);
  }
  void commit_to_target() {
    ModelCode code = m_codes.at(sources.tip);
    code.versions[pick({"./a", "./b", "./multi", "docs"})] = any_int(0, 2);
    sources.tip = new_commit(code);
    if (any_int(0, 1) == 0) {
      store.receive(BranchPushed{.thread = {repository().name, 0}, .branch = "main", .commit = sources.tip});
      process();
    }
  }
  void reopen_as_another() {
    const std::string same = head();
    pull(m_pull).open = false;
    announce(m_pull);
    push(same, ++m_pull);
  }
  void command(const std::string& words) { say("/bot " + words, "writer", m_pull); }

  // Stands in for the repository's store, which offers the last result unless that is another pull request's.
  TestForecast forecast(const Revision& revision, const PlannedTest& test) const {
    if (test.id == "./doubt") {
      return {};
    }
    TestForecast expected{.fingerprint = merge_of(revision.tested()).content(test.id)};
    const auto last = m_last_results.find(expected.fingerprint);
    if (last != m_last_results.end() && is_acceptable(last->second.second) &&
        (last->second.first == 0 || (last->second.first == m_pull && !revision.merge.empty()))) {
      expected.proof = ReusedResult{1, last->second.second};
      expected.reused = !test.must_run;
    }
    return expected;
  }

  Behaviour behaviour_of(const ModelMerge& merge, const std::string& test) {
    const auto own = merge.head.versions.find(test);
    const int chance = own != merge.head.versions.end() && own->second == k_fixed ? 0 : any_int(0, 15);
    return m_behaviours
        .try_emplace(merge.content(test), chance <= 5 ? static_cast<Behaviour>(chance) : Behaviour::passes)
        .first->second;
  }

  FakeAttempt attempt_of(const ModelMerge& merge, const std::string& test) {
    if (!m_is_calm && any_int(0, 40) == 0) {
      return {.loses_worker = true};
    }
    const std::map<Behaviour, Outcome> outcomes{
        {Behaviour::passes, Outcome::passed},
        {Behaviour::fails, Outcome::failed},
        {Behaviour::fails_otherwise, Outcome::failed},
        {Behaviour::flaky, any_int(0, 1) == 0 ? Outcome::failed : Outcome::passed},
        {Behaviour::skips, Outcome::skipped},
        {Behaviour::fails_as_expected, Outcome::xfailed}};
    return {outcomes.at(behaviour_of(merge, test))};
  }

  // Has the real scheduler run the plan, and returns its events.
  std::vector<Event> schedule(const BotRun& bot_run, const Plan& plan, bool is_interrupted) {
    const RunOptions options = bot_run.request.value();
    FakeExecutor executor(plan, {gpus_named({"NVIDIA H100", "NVIDIA H100"})});
    executor.script = [&](const std::string& test, const Assignment& /*assignment*/) {
      return attempt_of(merge_of(bot_run.revision.tested()), test);
    };
    for (const PlannedStage& stage : plan.stages) {
      for (const PlannedTest& test : stage.tests) {
        if (!options.disable_reuse && !options.repeat && forecast(bot_run.revision, test).reused) {
          executor.proven.insert(test.id);
        }
      }
    }
    executor.interrupt_at = is_interrupted ? std::optional<double>(any_int(1, 3)) : std::nullopt;
    executor.run({.repeat = options.repeat.value_or(0), .fail_fast = !options.disable_fail_fast});
    return executor.events();
  }

  // Adds what FakeExecutor leaves out, and logs what was executed.
  void observe(Event& event, const BotRun& bot_run, const Plan& plan) {
    const ModelMerge merge = merge_of(bot_run.revision.tested());
    if (auto* started = std::get_if<RunStarted>(&event)) {
      started->run.id = bot_run.id;
    } else if (auto* ended = std::get_if<AttemptFinished>(&event)) {
      const std::string& test = plan.stages[ended->test.stage].tests[ended->test.test].id;
      std::string error;
      if (is_failure(ended->attempt.outcome)) {
        error = behaviour_of(merge, test) == Behaviour::fails_otherwise ? "KeyError: k" : "ValueError: v";
        const int number = ended->attempt.number;
        ended->attempt = fail_attempt(error);
        ended->attempt.number = number;
        m_last_results[merge.content(test)] = {bot_run.thread.pull, Outcome::failed};
      }
      m_log.push_back(
          {test, merge.content(test), merge.base, bot_run.thread.pull == 0, ended->attempt.outcome, error});
    } else if (auto* finished = std::get_if<TestFinished>(&event)) {
      const TestForecast expected =
          forecast(bot_run.revision, plan.stages[finished->test.stage].tests[finished->test.test]);
      TestResult& result = finished->result;
      result.fingerprint = expected.fingerprint;
      if (result.outcome == Outcome::reused) {
        const Outcome earlier = expected.proof.value().outcome;
        result.outcome = earlier == Outcome::passed ? Outcome::reused : earlier;
      } else if (!is_missing(result.outcome) && result.outcome != Outcome::waived) {
        m_last_results[expected.fingerprint] = {bot_run.thread.pull, result.outcome};
      }
    }
  }

  // Does what a run's process does, through a connection of its own.
  void carry_out(RunId id, bool may_go_wrong) {
    const int chance = may_go_wrong ? any_int(0, 11) : 0;
    const Mishap mishap = chance <= 4 ? static_cast<Mishap>(chance) : Mishap::none;
    start_run(id);
    const BotRun bot_run = run(id);
    BotStore own(config.private_folder(), clock);
    const auto prepared = sources.plan(repository(), bot_run.revision, bot_run.request.value(),
                                       GateKeeper(config, own, clock).query_for(bot_run));
    const Plan& plan = prepared.value().planning.value().plan;
    std::optional<GateRecorder> recorder;
    own.transaction([&] { recorder.emplace(config, own, clock, bot_run, plan, prepared->gate); });
    Ledger ledger({&recorder.value()});
    auto events = schedule(bot_run, plan, mishap != Mishap::none && mishap != Mishap::crash);
    if (mishap == Mishap::crash) {
      events.resize(static_cast<size_t>(any_int(1, static_cast<int>(events.size()))));
    }
    for (Event& event : events) {
      observe(event, bot_run, plan);
      ledger.emit(event);
      check();
    }
    if (mishap == Mishap::crash) {
      RunLauncher(bot).poll(false);
      return;
    }
    if (mishap == Mishap::kill) {
      command("kill");
    } else if (mishap == Mishap::push) {
      push_edit();
    }
    const RunRecord& record = ledger.record();
    own.transaction([&] {
      BotRun current = own.run(id).value();
      RunQueue queue(config, own, clock);
      recorder->finish(&record);
      if (mishap == Mishap::server_stops && record.end.verdict != Verdict::failed) {
        queue.requeue(current, &record);
      } else {
        queue.conclude(current, conclude_from(record, &*prepared, current));
      }
    });
  }

  void run_all() {
    while (!open_run_ids().empty()) {
      carry_out(open_run_ids().front(), false);
      check();
    }
  }

  // The status itself must say which merge it is about.
  void check() {
    process();
    const auto status = forge.status_of(head());
    reds += status && status->state == CommitState::failure ? 1 : 0;
    if (!status || status->state != CommitState::success) {
      return;
    }
    ++greens;
    const auto base = std::ranges::find_if(m_codes, [&](const auto& code) {
      return status->description.starts_with("With main at " + code.first.substr(0, 7));
    });
    RC_ASSERT(base != m_codes.end());
    RC_ASSERT(model_objection(merge_of("merge of " + head() + " into " + base->first), m_log) == "");
  }

  int m_pull = 1;
  bool m_is_calm = false;
  std::map<std::string, ModelCode> m_codes;
  Names m_heads{commit('a')};
  std::map<std::string, Behaviour> m_behaviours;                  // by content
  std::map<std::string, std::pair<int, Outcome>> m_last_results;  // by fingerprint, with the pull request
  std::vector<ModelExecution> m_log;
};

}  // namespace

TEST_CASE(
    "the status is success only for proven code without a standing failure, and a fix always reaches it") {
  int greens = 0;
  int reds = 0;
  check_property(40, [&] {
    GateModel model;
    for (int step = 0; step < 20; ++step) {
      model.step();
    }
    greens += model.greens;
    reds += model.reds;
    model.reach_green();
  });
  CHECK((greens > 100 && reds > 100));
}

}  // namespace proctor::testing
