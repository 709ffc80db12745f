// Plays random pull requests through the real command handler, planner, scheduler, queue, gate and store. An
// oracle that shares no code with the gate judges every status from a log of what was executed.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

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
  // Only the target does these two.
  bool renames_multi = false;  // its stage
  bool expects_doubt_to_fail = false;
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

constexpr int k_model_target = 0;
constexpr int k_model_group = -1;
constexpr int k_model_stranger = -2;

struct ModelExecution {
  std::string test;
  std::string content;
  std::string head;
  std::string base;  // for a run of the target, its own commit
  std::string tree;
  int owner = k_model_target;  // or a pull request
  Outcome outcome = Outcome::not_run;
  std::string error;
  bool waived = false;
  std::set<int> stands_in;  // for a failure, the pull requests that it has reached
  bool is_known = false;    // the server has seen its fingerprint
};

// Says why `success` would be false. An empty text means that it is true.
struct ModelOracle {
  const std::vector<ModelExecution>& log;
  ModelMerge merge;
  int pull = 0;
  int asker = 0;  // the pull request that gave the head's last command
  // What is reused must not have failed since its pass. A failure that the server has not seen counts only up
  // to this place in the log.
  size_t reuse_horizon = 0;

  bool is_waived(const std::string& test) const {
    return test == "./doubt" && merge.target.expects_doubt_to_fail;
  }
  bool is_about(const ModelExecution& one, const std::string& test) const {
    return one.test == test && one.content == merge.content(test) && (!one.waived || is_waived(test));
  }
  std::ptrdiff_t count(const std::string& test, const auto& accepts) const {
    return std::ranges::count_if(
        log, [&](const ModelExecution& one) { return is_about(one, test) && accepts(one); });
  }

  bool is_proven(const std::string& test) const {
    bool is_reusable = false;
    for (size_t i = 0; i < log.size(); ++i) {
      const ModelExecution& one = log[i];
      if (is_about(one, test) && is_acceptable(one.outcome)) {
        if (one.owner == asker && one.tree == merge.tree) {
          return true;
        }
        is_reusable = is_reusable || one.owner == asker || one.owner == k_model_target;
      } else if (is_about(one, test) && is_failure(one.outcome) && (one.is_known || i < reuse_horizon)) {
        is_reusable = false;
      }
    }
    return is_reusable && test != "./doubt";
  }

  std::string missing_proof() const {
    for (const std::string& test : merge.required()) {
      if (!is_proven(test)) {
        return test + " has no result";
      }
    }
    if (count("./alone", [](const ModelExecution& one) {
          return is_acceptable(one.outcome) && one.outcome != Outcome::skipped;
        }) == 0) {
      return "a GPU stage has only skipped";
    }
    for (const std::string& test : merge.changed()) {
      if (count(test,
                [&](const ModelExecution& one) { return one.owner == asker && is_acceptable(one.outcome); }) <
              3 ||
          count(test, [&](const ModelExecution& one) { return one.stands_in.contains(pull); }) > 0) {
        return test + " has not passed all of three runs";
      }
    }
    return "";
  }

  std::string standing_failure() const {
    Names live = merge.required();
    live.emplace_back(merge.head.waives_multi ? "" : "./multi");
    for (auto failure = log.begin(); failure != log.end(); ++failure) {
      if (!failure->stands_in.contains(pull) || std::ranges::count(live, failure->test) == 0 ||
          is_waived(failure->test)) {
        continue;
      }
      const bool is_back = failure->content == merge.content(failure->test);
      const bool is_cleared = std::any_of(failure, log.end(), [&](const ModelExecution& later) {
        return later.test == failure->test && later.owner == asker && !later.waived &&
               (is_back ? later.outcome == Outcome::passed && later.content == failure->content
                        : is_acceptable(later.outcome));
      });
      const bool is_excused =
          failure->test == "./multi" && std::ranges::any_of(log, [&](const ModelExecution& there) {
            return there.owner == k_model_target && there.test == failure->test &&
                   there.base == failure->base && there.error == failure->error;
          });
      if (!is_cleared && !is_excused) {
        return "the failure of " + failure->content + " stands";
      }
    }
    return "";
  }
};

class GateModel : ServerFixture {
 public:
  GateModel() {
    repository().post_merge = true;
    repository().test =
        m_twist == Twist::waiver || any_int(0, 5) == 0 ? TestedCommit::head : TestedCommit::merge;
    m_codes[commit('a')] = {};
    m_codes[sources.tip] = {.expects_doubt_to_fail = any_int(0, 1) == 0};
    sources.files_at = [this](const std::string& id) { return files_of(merge_of(id)); };
    sources.forecast = [this](const Revision& revision, const PlannedTest& test) {
      return forecast(revision, test);
    };
  }

  void step() {
    const std::vector<std::function<void()>> actions{
        [&] { push_edit(); },
        [&] { push_edit(); },
        [&] { move_head(pick(m_heads)); },
        [&] {
          commit_to_target(pick({"./a", "./b", "./multi", "docs"}));
        },
        [&] { command("run"); },
        [&] { command("run --add-multi-gpu-test --disable-fail-fast"); },
        [&] {
          command("run --stage-list " + pick({"H100-One", "H100-Two", "H100-2_GPUs-*"}));
        },
        [&] {
          command("run --repeat 2 --test " + pick({"./a", "./b", "./multi"}));
        },
        [&] { command("retry"); },
        [&] { play(any_twist()); },
        [&] { play(m_twist); },
        [&] { play(m_twist); },
        [&] { play(m_twist); }};
    pick(actions)();
    for (int turn = any_int(0, 3); turn > 0 && !open_run_ids().empty(); --turn) {
      carry_out(pick(open_run_ids()), true);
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
  int green_groups = 0;

 private:
  static constexpr int k_fixed = 1000;
  enum class Behaviour { passes, fails, fails_otherwise, flaky, skips, fails_as_expected };
  enum class Mishap { none, kill, push, server_stops, crash };

  // These matter only after certain other steps, so each case favours one of them.
  enum class Twist { rename, waiver, second_pull, merge_queue, failure_elsewhere, failure_on_target };

  static Twist any_twist() { return static_cast<Twist>(any_int(0, 5)); }
  void play(Twist twist) {
    switch (twist) {
      case Twist::rename:
        push_edit("./multi");
        command("run --stage-list H100-2_GPUs-*");
        run_all();
        commit_to_target("rename");
        command("run");
        break;
      case Twist::waiver:
        if (!m_codes.at(sources.tip).expects_doubt_to_fail) {
          commit_to_target("waiver");
        }
        push_edit("./a");
        command("retry");
        run_all();
        commit_to_target("waiver");
        command("run --stage-list H100-Two");
        break;
      case Twist::second_pull:
        turn_to_another_pull();
        break;
      case Twist::merge_queue:
        enqueue();
        break;
      case Twist::failure_elsewhere:
        command("run");
        fail_elsewhere();
        command(pick({"kill", "run --stage-list H100-Two"}));
        break;
      case Twist::failure_on_target:
        commit_to_target("./b", true);
        run_all();
        command("run");
        run_all();
        m_behaviours[merge_of(sources.tip).content("./b")] = Behaviour::flaky;
        commit_to_target("docs", true);
        break;
    }
  }

  template <typename Item = std::string>
  static Item pick(const std::vector<Item>& items) {
    return items[static_cast<size_t>(any_int(0, static_cast<int>(items.size()) - 1))];
  }
  static Files files_of(const ModelMerge& merge) {
    const ModelCode& code = merge.head;
    return {.stages = fmt::format("- {{name: H100-One, list: plain}}\n- {{name: H100-Two, list: two}}\n"
                                  "- {{name: H100-2_GPUs-{}, list: multi}}\n",
                                  merge.target.renames_multi ? "Renamed" : "Multi"),
            .plain = std::string("./a\n./b\n./doubt\n./waived\n") + (code.adds ? "./added\n" : ""),
            .lists = "two: [{condition: {}, tests: [./alone]}]\nmulti: [{condition: {}, tests: [./multi]}]\n",
            .waives = std::string(code.unwaives ? "" : "./waived SKIP (x)\n") +
                      (code.waives_multi ? "./multi SKIP (y)\n" : "") +
                      (merge.target.expects_doubt_to_fail ? "./doubt XFAIL (z)\n" : "")};
  }

  std::string head() { return pull(m_pull).head; }
  std::string new_commit(const ModelCode& code) {
    std::string id = fmt::format("{:07}{:033}", m_codes.size(), 0);
    m_codes[id] = code;
    return id;
  }
  // `id` is a commit of the target, a group, or a name that FakeSources gives.
  ModelMerge merge_of(const std::string& id) const {
    const auto words = split(id, ' ');
    const std::string base(words.back());
    const ModelCode& target = m_codes.at(base);
    if (words.size() == 1) {
      return {{}, target, base, id};
    }
    const std::string own(words[2]);
    return words.front() == "head" ? ModelMerge{m_codes.at(own),
                                                {.expects_doubt_to_fail = target.expects_doubt_to_fail},
                                                base,
                                                own}
                                   : ModelMerge{m_codes.at(own), target, base, id};
  }
  ModelMerge merge_of(const Revision& revision) const { return merge_of(FakeSources::name_of(revision)); }

  // A pull request gets the failures on its new head, and those of the pull requests that have this head now.
  void move_head(const std::string& id) {
    empty_queue();
    for (ModelExecution& one : m_log) {
      const auto has_it = [&](int other) { return pull(other).head == id; };
      if (!one.stands_in.empty() && (one.head == id || std::ranges::any_of(one.stands_in, has_it))) {
        one.stands_in.insert(m_pull);
      }
    }
    m_pulls_of[id].insert(m_pull);
    push(id, m_pull);
  }
  void push_code(const ModelCode& code) { move_head(m_heads.emplace_back(new_commit(code))); }
  void push_edit() {
    push_edit(pick({"./a", "./alone", "./multi", "./waived", "./added", "docs", "unwaive", "add", "waive"}));
  }
  void push_edit(const std::string& what) {
    ModelCode code = m_codes.at(head());
    code.versions[what] = any_int(0, 2);
    code.unwaives = code.unwaives != (what == "unwaive");
    code.adds = code.adds != (what == "add");
    code.waives_multi = code.waives_multi != (what == "waive");
    push_code(code);
  }
  void commit_to_target(const std::string& what, bool always_runs = false) {
    ModelCode code = m_codes.at(sources.tip);
    code.versions[what] = any_int(0, 2);
    code.renames_multi = code.renames_multi != (what == "rename");
    code.expects_doubt_to_fail = code.expects_doubt_to_fail != (what == "waiver");
    empty_queue();
    sources.tip = new_commit(code);
    if (always_runs || any_int(0, 1) == 0) {
      store.receive(BranchPushed{.thread = {repository().name, 0}, .branch = "main", .commit = sources.tip});
      process();
    }
  }
  // At most two are open. A new one has the head of the present one, which may be closed first.
  void turn_to_another_pull() {
    if (m_other_pull != 0) {
      std::swap(m_pull, m_other_pull);
      return;
    }
    const std::string same = head();
    if (any_int(0, 2) == 0) {
      empty_queue();
      pull(m_pull).open = false;
      announce(m_pull);
    } else {
      m_other_pull = m_pull;
    }
    ++m_pull;
    move_head(same);
  }
  // For simplicity, a group has only the code of its last pull request.
  void enqueue() {
    if (head_state(m_pull) != "success") {
      command("retry");
      run_all();
    }
    if (head_state(m_pull) == "success" &&
        std::ranges::count(m_queue, m_pull, &MergeGroupChanged::pull) == 0) {
      m_planner = m_pull;
      m_queue.push_back(
          group_of(fmt::format("group of {} number {} into {}", head(), ++m_groups, sources.tip), m_pull,
                   m_queue.empty() ? "" : m_queue.back().commit));
      deliver(m_queue.back());
      if (any_int(0, 2) > 0) {
        run_all();
      }
      command(pick({"status", "run --stage-list H100-2_GPUs-*", "run --stage-list H100-2_GPUs-*"}));
    }
  }
  // This stands for a `proctor run` into the same store, of which the server hears nothing.
  void fail_elsewhere() {
    const ModelMerge merge = merge_of(m_last_runs.at(head()).revision);
    for (const char* test : {"./a", "./b"}) {
      m_log.push_back({.test = test,
                       .content = merge.content(test),
                       .owner = k_model_stranger,
                       .outcome = Outcome::failed});
      m_last_results[merge.content(test)] = {k_model_stranger, Outcome::failed};
    }
  }
  void empty_queue() {
    for (MergeGroupChanged& group : std::exchange(m_queue, {})) {
      group.destroyed = true;
      deliver(group);
    }
  }
  void command(const std::string& words) {
    const RunId last = store.last_run_id();
    m_planner = m_pull;
    say("/bot " + words, "writer", m_pull);
    if (store.last_run_id() > last) {
      const BotRun& admitted = m_last_runs[head()] = run(last + 1);
      note_plan(admitted);
      note_end(admitted);
    }
  }
  // A result may be reused until the merge is planned again, but only once a run has seen it through.
  void note_plan(const BotRun& bot_run) {
    if (const auto found = m_reuse_horizons.find({bot_run.thread.pull, bot_run.revision.tree});
        found != m_reuse_horizons.end() && bot_run.thread.pull != 0 &&
        m_last_runs.at(bot_run.revision.commit).thread == bot_run.thread) {
      found->second = m_log.size();
    }
    m_planned_at = m_log.size();
  }
  void note_end(const BotRun& bot_run) {
    if (bot_run.verdict == Verdict::passed || bot_run.verdict == Verdict::failed ||
        bot_run.verdict == Verdict::incomplete) {
      m_reuse_horizons.try_emplace({bot_run.thread.pull, bot_run.revision.tree}, m_planned_at);
    }
  }

  // Stands in for the repository's store, which offers the last result unless that is another pull request's.
  TestForecast forecast(const Revision& revision, const PlannedTest& test) const {
    if (test.id == "./doubt") {
      return {};
    }
    TestForecast expected{.fingerprint = merge_of(revision).content(test.id)};
    const auto last = m_last_results.find(expected.fingerprint);
    if (last != m_last_results.end() && is_acceptable(last->second.second) &&
        (last->second.first == k_model_target ||
         (last->second.first == m_planner && !revision.target.empty()))) {
      expected.proof = ReusedResult{1, last->second.second};
      expected.reused = !test.must_run;
    }
    return expected;
  }

  Behaviour behaviour_of(const ModelMerge& merge, const std::string& test) {
    const auto own = merge.head.versions.find(test);
    const int chance = own != merge.head.versions.end() && own->second == k_fixed
                           ? 0
                           : any_int(0, test == "./multi" ? 6 : 24);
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
      return attempt_of(merge_of(bot_run.revision), test);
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
    const ModelMerge merge = merge_of(bot_run.revision);
    const int owner = bot_run.group ? k_model_group : bot_run.thread.pull;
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
        m_last_results[merge.content(test)] = {owner, Outcome::failed};
      }
      const bool waived = test == "./doubt" && merge.target.expects_doubt_to_fail;
      const Outcome outcome = waived && !error.empty() ? Outcome::xfailed : ended->attempt.outcome;
      const std::string& tested = bot_run.revision.commit;
      m_log.push_back({test, merge.content(test), tested, merge.base, merge.tree, owner, outcome, error,
                       waived, owner > 0 && is_failure(outcome) ? m_pulls_of.at(tested) : std::set<int>{},
                       owner > 0});
    } else if (auto* finished = std::get_if<TestFinished>(&event)) {
      const TestForecast expected =
          forecast(bot_run.revision, plan.stages[finished->test.stage].tests[finished->test.test]);
      TestResult& result = finished->result;
      result.fingerprint = expected.fingerprint;
      for (size_t i = m_planned_at; i < m_log.size(); ++i) {
        m_log[i].is_known = m_log[i].is_known || m_log[i].content == expected.fingerprint;
      }
      if (result.outcome == Outcome::reused) {
        const Outcome earlier = expected.proof.value().outcome;
        result.outcome = earlier == Outcome::passed ? Outcome::reused : earlier;
      } else if (!is_missing(result.outcome) && result.outcome != Outcome::waived) {
        m_last_results[expected.fingerprint] = {owner, result.outcome};
      }
    }
  }

  // Does what a run's process does, through a connection of its own.
  void carry_out(RunId id, bool may_go_wrong) {
    const int chance = may_go_wrong ? any_int(0, 11) : 0;
    const Mishap mishap = chance <= 4 ? static_cast<Mishap>(chance) : Mishap::none;
    start_run(id);
    const BotRun bot_run = run(id);
    m_planner = bot_run.group ? bot_run.group->pull : bot_run.thread.pull;
    note_plan(bot_run);
    BotStore& own = m_store_of_runs;
    const auto prepared = sources.plan(repository(), bot_run.revision, bot_run.request.value(),
                                       GateKeeper(config, own, clock).query_for(bot_run));
    const Plan& plan = prepared.value().planning.value().plan;
    std::optional<GateRecorder> recorder;
    own.transaction([&] { recorder.emplace(config, own, clock, bot_run, plan, prepared->gate); });
    check();
    Ledger ledger({&recorder.value()});
    auto events = schedule(bot_run, plan, mishap != Mishap::none && mishap != Mishap::crash);
    if (mishap == Mishap::crash) {
      events.resize(static_cast<size_t>(any_int(1, static_cast<int>(events.size()))));
    }
    for (Event& event : events) {
      observe(event, bot_run, plan);
      ledger.emit(event);
      if (const auto* ended = std::get_if<AttemptFinished>(&event);
          ended != nullptr && is_failure(ended->attempt.outcome)) {
        check();
      }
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
    note_end(run(id));
  }

  void run_all() {
    while (!open_run_ids().empty()) {
      carry_out(open_run_ids().front(), false);
      check();
    }
  }

  ModelOracle oracle_for(int number) {
    const BotRun& last = m_last_runs.at(pull(number).head);
    const auto horizon = m_reuse_horizons.find({last.thread.pull, last.revision.tree});
    return {m_log, merge_of(last.revision), number, last.thread.pull,
            horizon == m_reuse_horizons.end() ? m_log.size() : horizon->second};
  }

  void check() {
    process();
    for (size_t last = 0; last < m_queue.size(); ++last) {
      for (size_t i = 0; i <= last && state_of(m_queue[last].commit) == "success"; ++i) {
        ++green_groups;
        RC_ASSERT(oracle_for(m_queue[i].pull).standing_failure() == "");
      }
    }
    const auto status = forge.status_of(head());
    reds += status && status->state == CommitState::failure ? 1 : 0;
    if (!status || status->state != CommitState::success) {
      return;
    }
    ++greens;
    const ModelOracle oracle = oracle_for(m_pull);
    RC_ASSERT(status->description.starts_with(repository().test == TestedCommit::head
                                                  ? "The head alone"
                                                  : "With main at " + oracle.merge.base.substr(0, 7)));
    RC_ASSERT(oracle.missing_proof() == "");
    RC_ASSERT(oracle.standing_failure() == "");
  }

  BotStore m_store_of_runs{config.private_folder(), clock};
  Twist m_twist = any_twist();
  int m_pull = 1;
  int m_other_pull = 0;
  int m_planner = 1;  // the pull request whose passes a forecast may use
  int m_groups = 0;
  std::vector<MergeGroupChanged> m_queue;
  std::map<std::string, std::set<int>> m_pulls_of{{commit('a'), {1}}};  // that have had each head
  std::map<std::string, BotRun> m_last_runs;                            // by head
  std::map<std::pair<int, std::string>, size_t> m_reuse_horizons;       // by pull request and tree
  size_t m_planned_at = 0;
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
  int green_groups = 0;
  check_property(40, [&] {
    GateModel model;
    for (int step = 0; step < 20; ++step) {
      model.step();
    }
    greens += model.greens;
    green_groups += model.green_groups;
    reds += model.reds;
    model.reach_green();
  });
  CHECK(greens > 100);
  CHECK(reds > 100);
  CHECK(green_groups > 10);
}

}  // namespace proctor::testing
