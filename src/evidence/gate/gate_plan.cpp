#include "evidence/gate/gate_plan.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "evidence/gate/moved_failures.hpp"
#include "evidence/stage_inputs.hpp"
#include "plan/binary_waivers.hpp"

namespace proctor {
namespace {

// Calls `visit(stage, test, its place)` for each test that may run.
void for_each_live_test(auto& plan, const auto& visit) {
  for (size_t s = 0; s < plan.stages.size(); ++s) {
    auto& stage = plan.stages[s];
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      if (!stage.tests[t].always_skipped()) {
        visit(*stage.definition, stage.tests[t], TestRef{s, t});
      }
    }
  }
}

std::set<TestKey> entries_of(const Plan& plan) {
  std::set<TestKey> entries;
  for_each_live_test(plan, [&](const StageDefinition& stage, const PlannedTest& test, TestRef /*ref*/) {
    entries.insert(key_of(stage, test).entry());
  });
  return entries;
}

// Returns `GateTest::waivers`. `scopes` are those that the stage's device will decide.
std::string waivers_digest(const Catalog& catalog, const PlannedStage& stage, const PlannedTest& test,
                           const std::vector<DeviceScope>& scopes) {
  std::set<std::string> lines;
  // A line without a marker counts too, because it takes its test out of a broader waiver.
  const auto note = [&](const std::string& scope, const std::string& name,
                        const std::optional<AppliedWaiver>& waiver) {
    lines.insert(scope + "/" + name + " " + std::string(waiver ? to_string(waiver->marker) : ""));
  };
  const auto note_cases = [&](const std::string& scope, const WaiverTarget& target) {
    const CaseWaivers cases = test.runner->kind.has_cases
                                  ? case_waivers(catalog.waivers, test.id, test.runner->kind, target)
                                  : CaseWaivers{};
    for (const auto& [name, waiver] : cases) {
      note(scope, name, waiver);
    }
  };
  if (test.waiver) {
    note("", "", test.waiver);
  }
  for (const DeviceWaiver& on_device : test.device_waivers) {
    note(on_device.scope.name(), "", on_device.waiver);
  }
  note_cases("", waiver_target(*stage.definition, stage.name));
  for (const DeviceScope& scope : scopes) {
    note_cases(scope.name(), waiver_target(*stage.definition, stage.name, scope.example(),
                                           catalog.config.project.gpu_types));
  }
  return lines.empty() ? "" : sha256(join({lines.begin(), lines.end()}, "\n"));
}

std::vector<std::vector<DeviceScope>> device_scopes_by_stage(const Plan& plan) {
  std::vector<const Waiver*> lines;
  for (const Waiver& line : plan.catalog->waivers.all()) {
    if (!line.scope.empty()) {
      lines.push_back(&line);
    }
  }
  std::vector<std::vector<DeviceScope>> scopes(plan.stages.size());
  std::ranges::transform(plan.stages, scopes.begin(), [&](const PlannedStage& stage) {
    return device_scopes(lines, *stage.definition, plan.catalog->config.project.gpu_types);
  });
  return scopes;
}

double proven_share(const TestForecast& test) {
  return test.parts == 0 ? 0 : static_cast<double>(test.proven_parts) / static_cast<double>(test.parts);
}

class GatePlanner {
 public:
  GatePlanner(const Catalog& head, const Catalog& target, const GateRequest& request, const PlanTools& tools)
      : m_head(head), m_request(request), m_tools(tools), m_changed(find_changed_tests(target, head)) {
    for (const TestEvidence& one : request.history.evidence) {
      if (one.failures > 0) {
        m_failed.insert(one.key.entry());
      }
    }
    m_moved = find_moved_failures(head, request.history.evidence, m_changed.on_target);
  }

  std::optional<GatePlan> plan(Plan& plan, PlanInputs inputs, const std::vector<std::string>& unselected) && {
    const size_t unwaived_before = count_tests(inputs.unwaived);
    for (const auto& [stage, entries] : m_changed.unmarked) {
      inputs.unwaived[stage].insert(entries.begin(), entries.end());
    }
    find_requirements(plan, {{}, inputs.changed_paths, {}, inputs.unwaived}, unselected);
    const Gate gate = decide_with_reusable();
    if (m_request.retry || plan.full()) {
      inputs.again = find_entries(m_head, entries_to_run_again(gate));
      inputs.again_alone = m_request.retry;
    }
    if (inputs.again_alone || !inputs.again.empty() || count_tests(inputs.unwaived) != unwaived_before) {
      auto adjusted = m_tools.make(inputs);
      if (!adjusted) {
        return std::nullopt;
      }
      plan = std::move(*adjusted);
    }
    if (m_request.retry) {
      plan.partial_flags = {"retry"};
      plan.notes.clear();
    }
    mark_tests(plan, gate);
    m_result.standing = gate.standing;
    m_result.edited_lists = std::move(m_changed.edited_lists);
    return std::move(m_result);
  }

 private:
  static size_t count_tests(const TestsByStage& tests) {
    size_t count = 0;
    for (const auto& [stage, entries] : tests) {
      count += entries.size();
    }
    return count;
  }

  int repeats_of(const TestKey& key, const PlannedTest& test) const {
    const bool is_exempt = test.waiver && test.waiver->marker == Marker::unstable;
    return m_changed.repeated.contains(key.entry()) && !is_exempt ? m_head.config.policy.gate.repeat_changed
                                                                  : 0;
  }

  void find_requirements(const Plan& own, PlanInputs inputs, const std::vector<std::string>& unselected) {
    Diagnostics diagnostics;
    std::set<TestKey> required;
    const Plan full = make_plan(m_head, inputs, diagnostics);
    for_each_live_test(full, [&](const StageDefinition& stage, const PlannedTest& test, TestRef /*ref*/) {
      required.insert(key_of(stage, test));
    });
    Requirements& requirements = m_result.requirements;
    // Results add up for at least a day, even in a project that reuses nothing.
    const std::chrono::days lifetime(std::max(reuse_days(m_head), 1));
    requirements = {.content = m_request.content,
                    .oldest = m_request.now - lifetime,
                    .unselected = unselected,
                    .has_errors = diagnostics.has_errors()};

    std::set<TestKey> others = entries_of(own);
    others.insert(m_failed.begin(), m_failed.end());
    for (const auto& [entry, former] : m_moved) {
      others.insert(entry);
    }
    inputs.again = find_entries(m_head, others);
    inputs.flags.extra_stage = unselected;
    const Plan wide = make_plan(m_head, inputs, diagnostics);
    const ReuseForecast forecast = m_tools.forecast(wide);
    const auto scopes = device_scopes_by_stage(wide);
    for_each_live_test(wide, [&](const StageDefinition& stage, const PlannedTest& test, TestRef ref) {
      const TestKey key = key_of(stage, test);
      const TestForecast& expected = forecast.of(ref);
      const auto moved = m_moved.find(key.entry());
      const GateTest& added = requirements.tests.emplace_back(
          GateTest{.key = key,
                   .fingerprint = expected.fingerprint,
                   .observed = expected.observed,
                   .required = required.contains(key),
                   .repeats = repeats_of(key, test),
                   .needs_gpu = stage.gpus > 0,
                   .waived = test.waiver.has_value(),
                   .on_target = m_changed.on_target.contains(key.entry()),
                   .failed_before = m_failed.contains(key.entry()) || moved != m_moved.end(),
                   .waivers = waivers_digest(m_head, wide.stages[ref.stage], test, scopes[ref.stage]),
                   .former = moved != m_moved.end() ? moved->second : std::vector<TestKey>{}});
      // Only a run can compare what a step has yet to make, so its reuse of such a test stays.
      if (!expected.proof && !expected.fingerprint.empty() && expected.reach != Reach::awaits_step) {
        m_unproven.insert(expected.fingerprint);
      }
      if (added.required && expected.proof && m_request.reuses && !has_probe(stage)) {
        note_reusable(added, *expected.proof);
      }
    });
    std::ranges::set_difference(m_failed, entries_of(wide), std::back_inserter(requirements.gone));
  }

  // The forecast has only a probe's last output, so it takes a run to prove that stage's tests.
  bool has_probe(const StageDefinition& stage) {
    const auto [known, is_new] = m_has_probe.try_emplace(&stage);
    if (is_new) {
      known->second = !InputSelector(m_head, stage).probes().empty();
    }
    return known->second;
  }

  void note_reusable(const GateTest& test, const ReusedResult& proof) {
    m_result.reusable.push_back(
        {.key = test.key,
         .content = m_request.content,
         .position = m_request.history.position,
         .time = m_request.now,
         .fingerprint = test.fingerprint,
         .forecast = test.fingerprint,
         .waivers = test.waivers,
         .observed = proof.observed.empty() ? std::vector<std::string>{} : std::vector{proof.observed},
         .outcome = proof.outcome,
         .reused = true});
  }

  // Also drops the reusable results that would add nothing, and finds the earlier reuse that no longer holds.
  Gate decide_with_reusable() {
    GateHistory history{.target = m_request.history.target, .failed = m_request.history.failed};
    for (const TestEvidence& one : m_request.history.evidence) {
      const bool is_withdrawn =
          one.reused && one.content.pull == m_request.content.pull && m_unproven.contains(one.fingerprint);
      (is_withdrawn ? m_result.withdrawn : history.evidence).push_back(one);
    }
    const Gate without = decide_gate(m_result.requirements, history);
    const std::set<TestKey> missing(without.missing.begin(), without.missing.end());
    std::erase_if(m_result.reusable, [&](const TestEvidence& one) { return !missing.contains(one.key); });
    std::ranges::copy(m_result.reusable, std::back_inserter(history.evidence));
    return decide_gate(m_result.requirements, history);
  }

  bool only_skipped(const Gate& gate, const std::string& stage) const {
    return m_request.retry && std::ranges::count(gate.only_skipped, stage) > 0;
  }

  std::set<TestKey> entries_to_run_again(const Gate& gate) const {
    std::set<TestKey> entries;
    for (const GateFailure& failure : gate.standing) {
      entries.insert(failure.test.key.entry());
    }
    if (!m_request.retry) {
      return entries;
    }
    std::ranges::transform(gate.missing, std::inserter(entries, entries.end()), &TestKey::entry);
    for (const GateTest& test : m_result.requirements.tests) {
      if (only_skipped(gate, test.key.stage)) {
        entries.insert(test.key.entry());
      }
    }
    // Coverage is judged on the tests of one run, so the tests that add to it can only pass together.
    std::set<TestKey> measured;
    for (const TestEvidence& one : m_request.history.evidence) {
      if (one.measured && one.content.tree == m_request.content.tree) {
        measured.insert(one.key.entry());
      }
    }
    if (std::ranges::any_of(measured, [&](const TestKey& entry) { return entries.contains(entry); })) {
      entries.merge(measured);
    }
    return entries;
  }

  // An earlier pass clears no failure, and is none of the repeats that this pull request owes.
  void mark_tests(Plan& plan, const Gate& gate) const {
    std::set<TestKey> standing;
    for (const GateFailure& failure : gate.standing) {
      standing.insert(failure.test.key.entry());
    }
    const std::set<TestKey> owing(gate.owing_repeats.begin(), gate.owing_repeats.end());
    for_each_live_test(plan, [&](const StageDefinition& stage, PlannedTest& test, TestRef /*ref*/) {
      const TestKey key = key_of(stage, test);
      test.repeats = test.holder.empty() ? repeats_of(key, test) : 0;
      test.must_run = standing.contains(key.entry()) || owing.contains(key) || only_skipped(gate, stage.name);
    });
  }

  const Catalog& m_head;
  const GateRequest& m_request;
  const PlanTools& m_tools;
  ChangedTests m_changed;
  std::set<TestKey> m_failed;
  std::map<TestKey, std::vector<TestKey>> m_moved;
  std::set<std::string> m_unproven;  // fingerprints for which nothing can be reused now
  std::map<const StageDefinition*, bool> m_has_probe;
  GatePlan m_result;
};

}  // namespace

std::optional<GatePlan> plan_for_gate(Plan& plan, const PlanInputs& inputs, const Catalog& target,
                                      const std::vector<std::string>& unselected, const GateRequest& request,
                                      const PlanTools& tools) {
  return GatePlanner(*plan.catalog, target, request, tools).plan(plan, inputs, unselected);
}

TestsByStage find_entries(const Catalog& catalog, const std::set<TestKey>& entries) {
  std::set<std::string> stages;
  std::ranges::transform(entries, std::inserter(stages, stages.end()), &TestKey::stage);
  TestsByStage found;
  for_each_placed_test(
      catalog,
      [&](size_t index, const StageDefinition& stage, const PlannedTest& test) {
        if (entries.contains(key_of(stage, test).entry()) && !test.always_skipped()) {
          found[index].insert(test.id);
        }
      },
      [&](const StageDefinition& stage) { return stages.contains(stage.name); });
  return found;
}

RunForecast forecast_run(const Plan& plan, const ReuseForecast* forecast, int repeat) {
  RunForecast total{.reach = forecast != nullptr ? count_reach(*forecast) : ReachCounts{}};
  Seconds longest_with_outputs{};
  std::vector<Seconds> means;
  for (const PlannedStage& stage : plan.stages) {
    const auto live = std::ranges::count(stage.tests, false, &PlannedTest::always_skipped);
    means.push_back(stage.estimate().value_or(Seconds(0)) /
                    static_cast<double>(std::max<std::ptrdiff_t>(live, 1)));
  }
  for_each_live_test(plan, [&](const StageDefinition& stage, const PlannedTest& test, TestRef ref) {
    const bool is_reused = forecast != nullptr && forecast->of(ref).reused;
    RunForecast::Work& work = is_reused ? total.reused : total.to_run;
    const int asked = plan.stages[ref.stage].only_needed ? 0 : repeat;
    const Seconds time = test.estimate.value_or(means[ref.stage]) * std::max({1, test.repeats, asked});
    ++(stage.is_step() ? work.steps : work.tests);
    const double saved = is_reused ? 1 : forecast != nullptr ? proven_share(forecast->of(ref)) : 0;
    for (const auto& [into, share] : {std::pair{&total.reused, saved}, {&total.to_run, 1 - saved}}) {
      into->time += time * share;
      into->gpu_time += time * share * gpus_taken(stage, test);
    }
    if (!is_reused) {
      total.running.push_back(key_of(stage, test));
      total.reused_parts += forecast != nullptr ? forecast->of(ref).proven_parts : 0;
    } else if (const auto& proof = forecast->of(ref).proof;
               proof && stage.outputs && !stage.outputs->empty() && time >= longest_with_outputs) {
      longest_with_outputs = time;
      total.outputs_from = proof->run;
    }
    if (!is_reused && test.repeats > std::max(1, asked)) {
      ++total.repeated;
      total.repeats = test.repeats;
    }
  });
  return total;
}

}  // namespace proctor
