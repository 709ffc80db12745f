#include "schedule/stage_flow.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "record/rules.hpp"

namespace proctor {

StageFlow::StageFlow(const Plan& plan, const Executor& executor, Evidence& evidence, Ledger& ledger)
    : m_plan(plan),
      m_evidence(evidence),
      m_ledger(ledger),
      m_stages(plan.stages.size()),
      m_open_stages(plan.stages.size()) {
  for (size_t stage = 0; stage < m_stages.size(); ++stage) {
    const PlannedStage& planned = plan.stages[stage];
    State& state = m_stages[stage];
    state.open_tests = static_cast<size_t>(
        std::ranges::count(ledger.record().stages[stage].tests, false, &TestRecord::finished));
    state.open_needs = planned.needs.size();
    for (const size_t need : planned.needs) {
      m_stages[need].dependents.push_back(stage);
    }
    const bool has_work = !std::ranges::all_of(planned.tests, &PlannedTest::always_skipped);
    if (planned.definition->disabled) {
      state.obstacle = "disabled: " + *planned.definition->disabled;
    } else if (const auto shortfall =
                   planned.refusal ? planned.refusal : executor.shortfall(*planned.definition);
               has_work && shortfall) {
      state.obstacle = *shortfall;
      state.lacks_hardware = true;
    }
    if (state.open_needs == 0 || !state.obstacle.empty()) {
      m_due.push_back(stage);
    }
  }
}

// A stage that will start nothing needs no fingerprints.
bool StageFlow::is_prepared(size_t stage) {
  return !m_stages[stage].obstacle.empty() || m_stop_reason ||
         std::ranges::all_of(m_plan.stages[stage].tests, &PlannedTest::always_skipped) ||
         m_evidence.prepare(stage);
}

std::vector<TestRef> StageFlow::advance() {
  std::vector<TestRef> startable;
  std::deque<size_t> unprepared;
  for (; !m_due.empty(); m_due.pop_front()) {
    const size_t stage = m_due.front();
    if (m_stages[stage].released) {
      continue;
    }
    if (is_prepared(stage)) {
      m_stages[stage].released = true;
      release(stage, startable);
    } else {
      unprepared.push_back(stage);
    }
  }
  m_due = std::move(unprepared);
  return startable;
}

void StageFlow::stop(const std::string& reason, bool interrupted) {
  m_stop_reason = m_stop_reason.value_or(reason);
  m_interrupted = m_interrupted || interrupted;
  for (size_t stage = 0; stage < m_stages.size(); ++stage) {
    m_due.push_back(stage);
  }
}

void StageFlow::release(size_t stage, std::vector<TestRef>& startable) {
  const PlannedStage& planned = m_plan.stages[stage];
  State& state = m_stages[stage];
  if (state.obstacle.empty()) {
    state.obstacle = m_stop_reason.value_or("");
  }
  if (state.open_tests == 0) {
    finish_stage(stage);
  }
  for (size_t index = 0; index < planned.tests.size(); ++index) {
    const PlannedTest& test = planned.tests[index];
    const TestRef ref{stage, index};
    if (m_ledger.record().test(ref).finished) {
      continue;
    }
    if (test.always_skipped()) {
      finish_test(ref, {Outcome::waived, test.waiver->reason, test.waiver});
    } else if (!state.obstacle.empty()) {
      finish_test(ref, {Outcome::not_run, state.obstacle, test.waiver});
    } else if (auto result = m_evidence.result_without_running(ref)) {
      finish_test(ref, std::move(*result));
    } else {
      startable.push_back(ref);
    }
  }
}

void StageFlow::finish_test(TestRef test, TestResult result) {
  State& state = m_stages[test.stage];
  if (is_missing(result.outcome) && state.obstacle.empty()) {
    state.obstacle = result.reason;
  }
  m_ledger.emit(TestFinished{test, std::move(result)});
  if (--state.open_tests == 0) {
    finish_stage(test.stage);
  }
}

void StageFlow::finish_stage(size_t stage) {
  const State& state = m_stages[stage];
  StageFinished finished = judge_stage(m_ledger.record(), stage, state.obstacle, m_interrupted);
  finished.lacks_hardware = state.lacks_hardware;
  if (const StageRecord& past = m_ledger.record().stages[stage]; past.finished) {
    finished.verdict = past.verdict;
  } else {
    m_ledger.emit(finished);
  }
  --m_open_stages;
  if (finished.verdict == Verdict::failed && !m_first_failed) {
    m_first_failed = stage;
  }
  for (const size_t index : state.dependents) {
    State& dependent = m_stages[index];
    if ((finished.verdict != Verdict::passed || state.blocked) && dependent.obstacle.empty()) {
      dependent.blocked = true;
      dependent.obstacle = fmt::format("needs {}, which {}", m_plan.stages[stage].name,
                                       finished.verdict == Verdict::failed ? "failed" : "did not pass");
    }
    if (--dependent.open_needs == 0 || dependent.blocked) {
      m_due.push_back(index);
    }
  }
}

}  // namespace proctor
