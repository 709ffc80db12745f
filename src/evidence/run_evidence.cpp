#include "evidence/run_evidence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "evidence/stage_inputs.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

// In a long row of very quick tests, their proofs are written together. Writing each would take a large share
// of the time that running it again does.
constexpr Seconds k_quick_write{0.02};
constexpr size_t k_most_quick_writes = 20;

constexpr const char* k_resumed = "it began before the run was resumed";
constexpr const char* k_no_teardown = "its pytest process did not tear down cleanly";

// A failure counts against earlier passes even if a retry or an UNSTABLE waiver makes up for it.
bool counts_as_failure(Outcome outcome) {
  return is_failure(outcome) || outcome == Outcome::flaky || outcome == Outcome::unstable;
}

TestResult reused_result(const TestForecast& forecast, const PlannedTest& test, const Gpu& device) {
  const ReusedResult& proof = *forecast.proof;
  const bool is_pass = proof.outcome == Outcome::passed;
  return {.outcome = is_pass ? Outcome::reused : proof.outcome,
          .reason = fmt::format("{} in run {}{}{}", to_string(proof.outcome), proof.run,
                                proof.reason.empty() ? "" : ": ", proof.reason),
          .waiver = test.waiver_on(device),
          .reused_from = proof.run,
          .fingerprint = forecast.fingerprint,
          .observed = proof.observed.empty() ? std::vector<std::string>{} : std::vector{proof.observed}};
}

// Returns a flag that has run the test in another way than its stage does.
std::optional<std::string> altering_flag(const Plan& plan, TestRef test) {
  const PlannedStage& stage = plan.stages[test.stage];
  const bool may_lose_cases = stage.tests[test.test].runner->kind.has_cases && !stage.runs_whole;
  for (const std::string& flag : plan.partial_flags) {
    if (flag == "--any-gpu" || flag == "--ignore-waivers" || (flag == "--exclude-test" && may_lose_cases)) {
      return flag;
    }
  }
  return std::nullopt;
}

bool has_reused_parts(const TestRecord& test) {
  return std::ranges::any_of(test.rules.rules,
                             [](const PartRule& rule) { return rule.reused_from.has_value(); });
}

bool has_several_cases(const TestRecord& test) {
  return test.parts.size() > 1 ||
         std::ranges::any_of(test.attempts, [](const Attempt& one) { return one.cases.size() > 1; });
}

}  // namespace

RunEvidence::RunEvidence(ReuseSources sources, Ledger& ledger)
    : m_decider(std::move(sources)), m_ledger(ledger) {
  // Nobody watched the inputs while a resumed run had no controller.
  FingerprintsVoided voided{.doubt = k_resumed};
  const std::vector<StageRecord>& stages = ledger.record().stages;
  for (size_t s = 0; s < stages.size(); ++s) {
    for (size_t t = 0; t < stages[s].tests.size(); ++t) {
      const TestRecord& test = stages[s].tests[t];
      if (test.attempts.empty() && !has_reused_parts(test)) {
        continue;
      }
      m_resumed.emplace(s, t);
      if (is_acceptable(test.result.outcome) && !test.result.fingerprint.empty()) {
        voided.tests.push_back({s, t});
      }
    }
  }
  if (!voided.tests.empty()) {
    ledger.emit(voided);
  }
}

void RunEvidence::notice_once(const std::string& text) {
  if (m_notices.insert(text).second) {
    m_ledger.emit(Notice{text});
  }
}

void RunEvidence::note_doubt(const Error& doubt) {
  constexpr size_t k_most_notices = 10;
  if ((header().reuse || doubt.kind != ErrorKind::not_found) && m_notices.size() < k_most_notices) {
    notice_once(doubt.message + "; the tests that this affects get no fingerprint, and are not reused");
  }
}

// A step is not probed again, because it may be there to change what a probe prints.
bool RunEvidence::confirm_probe(const StageDefinition& stage, const StageDefinition* before, bool gives_up) {
  const auto passes = m_with_fingerprints.find(&stage);
  if (stage.is_step() || passes == m_with_fingerprints.end() || passes->second.empty() ||
      m_probed_again.contains(&stage)) {
    return true;
  }
  const auto first = sources().inputs.probe(stage, ProbeTime::after_needs);
  const auto now = sources().inputs.probe_again(stage, before);
  if (!now && !gives_up) {
    return false;
  }
  m_probed_again.insert(&stage);
  std::string doubt;
  if (!now) {
    doubt = "the run was stopped before the probe had run again";
  } else if (!*now) {
    doubt = "after the tests, " + now->error().message;
  } else if (!first || first->value_or("") != **now) {
    doubt = "the probe's output changed during the run";
  } else {
    return true;
  }
  note_doubt({ErrorKind::conflict, doubt});
  void_fingerprints(std::exchange(passes->second, {}), {doubt});
  return true;
}

bool RunEvidence::confirm_probes(bool gives_up) {
  bool is_done = true;
  for (const auto& [stage, passes] : m_with_fingerprints) {
    is_done = confirm_probe(*stage, nullptr, gives_up) && is_done;
  }
  return is_done;
}

// The stages that a step needs are probed again before it starts, so that what it installs costs them
// nothing.
bool RunEvidence::confirm_probes_before(const StageDefinition& step) {
  bool is_done = true;
  for (const StageDefinition* need : definitions_within_reach(*sources().plan.catalog, step)) {
    is_done = confirm_probe(*need, &step, false) && is_done;
  }
  return is_done;
}

bool RunEvidence::prepare(size_t stage) {
  TestInputs& inputs = sources().inputs;
  if (definition(stage).is_step() && !confirm_probes_before(definition(stage))) {
    return false;
  }
  if (!m_tests.empty()) {
    m_decider.forget_paths();
  }
  bool is_ready = inputs.probe(definition(stage), ProbeTime::after_needs).has_value();
  if (!is_ready || !header().reuse) {
    return is_ready;
  }
  // A step that has run may have changed the inputs.
  check_inputs(!sources().plan.stages[stage].needs.empty() && !inputs.look_for_changes(false));
  for (const size_t probed : m_decider.stages_to_predict(stage)) {
    is_ready = inputs.probe(definition(probed), ProbeTime::before_needs) && is_ready;
  }
  return is_ready;
}

// The test seemed proven when the step was left out, but has failed elsewhere since, or its inputs have
// changed.
std::optional<TestResult> RunEvidence::refuse_unbuilt(TestRef test) const {
  const auto step = m_unbuilt.find(test.stage);
  if (step == m_unbuilt.end()) {
    return std::nullopt;
  }
  return TestResult{
      Outcome::not_run,
      fmt::format("its earlier result stopped counting after {} was reused; start the run again",
                  sources().plan.stages[step->second].name)};
}

bool RunEvidence::put_back_outputs(size_t step, const TestForecast& forecast) {
  const StageDefinition& stage = definition(step);
  if (m_decider.has_unknown_outputs(step)) {
    for (const size_t follower : m_decider.followers(step)) {
      m_unbuilt.emplace(follower, step);
    }
  } else if (!stage.outputs->empty()) {
    const auto restored = sources().inputs.put_back_outputs(stage, forecast.proof->run, forecast.fingerprint);
    if (!restored) {
      notice_once(fmt::format("{} runs again, because {}", stage.name, restored.error().message));
      return false;
    }
  }
  m_decider.step_finished(step);
  return true;
}

std::optional<TestResult> RunEvidence::result_without_running(TestRef test) {
  if (!header().reuse) {
    m_observations.before_running(test);
    return std::nullopt;
  }
  const StageDefinition& stage = definition(test.stage);
  const ReuseDecider::Decision decision = m_decider.decide(test, ProbeTime::after_needs);
  const TestForecast& forecast = decision.forecast;
  if (forecast.reused && (!stage.is_step() || put_back_outputs(test.stage, forecast))) {
    return reused_result(forecast, sources().plan.stages[test.stage].tests[test.test],
                         m_decider.fingerprinter().devices(stage).front());
  }
  if (stage.outputs && !decision.why_rebuilt.empty()) {
    notice_once(fmt::format("{} runs again, because {}", stage.name, decision.why_rebuilt));
  }
  m_observations.before_running(test);
  return forecast.waived ? std::nullopt : refuse_unbuilt(test);
}

RunEvidence::Tested& RunEvidence::tested(TestRef test) {
  const std::pair key(test.stage, test.test);
  if (const auto known = m_tests.find(key); known != m_tests.end()) {
    return known->second;
  }
  Tested fresh{.ref = test,
               .taken = m_decider.fingerprinter().take(test, ProbeTime::after_needs),
               .started = sources().clock.wall_time(),
               .began_before_resume = m_resumed.contains(key)};
  return m_tests.emplace(key, std::move(fresh)).first->second;
}

ObservedCheckout RunEvidence::checkout_to_observe(TestRef test) {
  return m_decider.is_observed(test) ? sources().inputs.checkout_to_observe() : ObservedCheckout{};
}

void RunEvidence::observed(TestRef test, size_t part, const ObservedAccess& observation) {
  m_observations.add(test, part, observation);
}

std::vector<std::optional<RunId>> RunEvidence::reused_parts(
    TestRef test, const std::vector<std::vector<std::string>>& parts) {
  Tested& own = tested(test);
  if (!own.taken || !m_decider.is_observed(test) || altering_flag(sources().plan, test)) {
    return {};
  }
  check_inputs(false);
  std::vector<std::string> running;
  auto runs = m_observations.reuse_parts(test, *own.taken, parts, running);
  put_in_question(own, running);
  return runs;
}

void RunEvidence::put_in_question(Tested& test, const std::vector<std::string>& fingerprints) {
  m_begun.insert(fingerprints.begin(), fingerprints.end());
  std::ranges::copy(fingerprints, std::back_inserter(test.in_question));
}

void RunEvidence::attempt_starts(TestRef test) {
  const bool is_first = !m_tests.contains({test.stage, test.test});
  Tested& begun = tested(test);
  if (is_first && begun.taken && sources().plan.stages[test.stage].tests[test.test].runner->kind.has_cases) {
    put_in_question(begun, {begun.taken->fingerprint.digest});
    put_in_question(begun, m_observations.in_question(test));
  }
}

void RunEvidence::add_failure(Tested& test, const Attempt* attempt) {
  test.has_failed = true;
  if (!test.taken) {
    return;
  }
  m_changes.failures.push_back(test.taken->fingerprint.digest);
  std::ranges::copy(test.taken->related, std::back_inserter(m_changes.failures));
  for (std::string& fingerprint : m_observations.failures(test.ref, *test.taken, attempt)) {
    test.also_failed.insert(fingerprint);
    m_changes.failures.push_back(std::move(fingerprint));
  }
}

void RunEvidence::attempt_ended(size_t worker, TestRef test, const Attempt& attempt,
                                const std::optional<AppliedWaiver>& waiver) {
  Tested& own = tested(test);
  const bool has_failed =
      !attempt.set_aside && counts_as_failure(excused(attempt.outcome, attempt.ran, waiver));
  if (has_failed) {
    add_failure(own, &attempt);
  }
  std::vector<Tested*>& in_process = m_awaiting_teardown[worker];
  // Any test that has run in the process may be the cause of a failure in what they share.
  if (attempt.shared_failure && has_failed) {
    std::ranges::for_each(
        in_process, [&](Tested* earlier) { add_failure(*earlier, earlier == &own ? &attempt : nullptr); });
  }
  // An attempt without a result may be followed by another, which can still prove its test.
  if (!is_missing(attempt.outcome) && !attempt.set_aside) {
    in_process.push_back(&own);
    ++own.awaited_teardowns;
  }
  if (attempt.shared_failure || attempt.teardown == Teardown::lost || is_missing(attempt.outcome)) {
    worker_ended(worker);
  } else if (attempt.teardown != Teardown::awaited) {
    for (Tested* torn_down : std::exchange(in_process, {})) {
      if (--torn_down->awaited_teardowns == 0 && !torn_down->proofs.empty()) {
        m_unchecked.push_back(torn_down);
      }
    }
  }
  if (has_failed) {
    write();
  }
}

void RunEvidence::worker_ended(size_t worker) {
  if (const auto waiting = m_awaiting_teardown.extract(worker)) {
    void_fingerprints(waiting.mapped(), {k_no_teardown, true});
  }
}

void RunEvidence::void_fingerprints(const std::vector<Tested*>& tests, const Doubt& doubt) {
  FingerprintsVoided voided{.doubt = doubt.reason, .unconfirmed = doubt.unconfirmed};
  for (Tested* test : tests) {
    const bool is_news = !test->doubt || (doubt.unconfirmed && !test->doubt->unconfirmed);
    if (is_news) {
      test->doubt = doubt;
    }
    if (is_news && test->is_accepted) {
      voided.tests.push_back(test->ref);
    }
    std::ranges::move(std::exchange(test->stored, {}), std::back_inserter(m_changes.withdrawn));
    test->proofs.clear();
    test->observations.clear();
  }
  if (!m_changes.withdrawn.empty()) {
    write();
  }
  if (!voided.tests.empty()) {
    m_ledger.emit(voided);
  }
}

bool RunEvidence::check_inputs(bool thoroughly) {
  const bool is_checked = sources().inputs.look_for_changes(thoroughly);
  for (auto& [stage, tests] : m_with_fingerprints) {
    if (const auto change = tests.empty() ? std::nullopt : sources().inputs.change(*stage)) {
      note_doubt({ErrorKind::conflict, *change});
      void_fingerprints(std::exchange(tests, {}), {*change});
    }
  }
  if (is_checked) {
    std::ranges::for_each(std::exchange(m_unchecked, {}), [&](Tested* test) { store_proof(*test); });
  }
  return is_checked;
}

void RunEvidence::store_proof(Tested& test) {
  for (NewProof& proof : std::exchange(test.proofs, {})) {
    test.stored.push_back(proof.fingerprint.digest);
    m_changes.proofs.push_back(std::move(proof));
  }
  std::ranges::move(std::exchange(test.observations, {}), std::back_inserter(m_changes.observations));
}

// A step may build a program that it names, so only a change to one that it began with counts.
bool RunEvidence::programs_changed(const Tested& test) {
  const PlannedStage& stage = sources().plan.stages[test.ref.stage];
  const PlannedTest& planned = stage.tests[test.ref.test];
  const ProgramTerms& before = test.taken->programs;
  const auto now = sources().inputs.programs(*stage.definition, *planned.runner, planned.id);
  return !now || !std::ranges::includes(now->terms, before.terms) ||
         (!stage.definition->is_step() && (now->terms != before.terms || now->stamp != before.stamp));
}

std::optional<RunEvidence::Doubt> RunEvidence::doubt_about(const Tested& test, bool adopted) {
  const TestRecord& record = m_ledger.record().test(test.ref);
  const auto noted = [&](const Error& doubt) {
    note_doubt(doubt);
    return Doubt{doubt.message};
  };
  if (const auto flag = altering_flag(sources().plan, test.ref)) {
    return Doubt{fmt::format("{} changed how it ran", *flag), true};
  }
  if (test.doubt) {
    return test.doubt;
  }
  if (!test.taken) {
    return noted(test.taken.error());
  }
  if (adopted || test.began_before_resume) {
    return Doubt{k_resumed};
  }
  if (const auto change = sources().inputs.change(definition(test.ref.stage))) {
    return noted({ErrorKind::conflict, *change});
  }
  if (programs_changed(test)) {
    return noted({ErrorKind::not_found, "a program was written while the test that starts it ran"});
  }
  if (std::ranges::any_of(record.attempts, &Attempt::needs_closing)) {
    return noted({ErrorKind::not_found, "coverage is judged on the tests that have run"});
  }
  return std::nullopt;
}

void RunEvidence::accept(Tested& test, TestResult& result, const RunObservations::Conclusion& observed) {
  const StageDefinition& stage = definition(test.ref.stage);
  const TestRecord& record = m_ledger.record().test(test.ref);
  result.fingerprint = test.taken->fingerprint.digest;
  result.observed = observed.holding;
  // A test that the arguments after `--` deselect has not even skipped itself.
  const bool has_run =
      result.outcome != Outcome::skipped || record.attempts.empty() || record.attempts.back().ran;
  if (test.has_failed || !has_run) {
    return;
  }
  if (stage.outputs && !stage.outputs->empty()) {
    if (const auto kept = sources().inputs.keep_outputs(stage, header().id, result.fingerprint); !kept) {
      notice_once(
          fmt::format("the outputs of {} are not kept, because {}", stage.name, kept.error().message));
    }
  }
  const Outcome outcome = result.outcome == Outcome::reused ? Outcome::passed : result.outcome;
  // The record's copy of a reason has its secrets masked.
  const bool has_reason = outcome != Outcome::passed && outcome != Outcome::waived;
  const auto deciding = std::ranges::find(record.attempts, result.reason, &Attempt::reason);
  NewProof proof{m_decider.fingerprinter().subject(test.ref),
                 test.taken->fingerprint,
                 {.run = header().id,
                  .time = test.started,
                  .outcome = outcome,
                  .reason = has_reason && deciding != record.attempts.end() ? deciding->reason : "",
                  .has_several_cases = has_several_cases(record),
                  .oldest = observed.oldest}};
  if (!observed.fingerprint.empty()) {
    proof.result.whole = std::exchange(proof.fingerprint.digest, observed.fingerprint);
  }
  test.proofs.push_back(std::move(proof));
}

// From now on, a change to the stage's inputs or its probe takes back what the test has proven.
void RunEvidence::keep_observed(Tested& test, RunObservations::Conclusion& observed) {
  const StageDefinition& stage = definition(test.ref.stage);
  m_with_fingerprints[&stage].push_back(&test);
  m_probed_again.erase(&stage);  // a step may have needed only another shard
  std::ranges::move(observed.part_proofs, std::back_inserter(test.proofs));
  test.observations = std::move(observed.observations);
  if (test.has_failed && !observed.fingerprint.empty()) {
    test.also_failed.insert(observed.fingerprint);
    m_changes.failures.push_back(observed.fingerprint);
  }
}

void RunEvidence::end_with_pass(Tested& test, TestResult& result, bool adopted) {
  test.doubt = doubt_about(test, adopted);
  test.is_accepted = true;
  if (test.doubt) {
    result.doubt = test.doubt->reason;
    result.unconfirmed = test.doubt->unconfirmed;
    return;
  }
  auto observed = m_observations.conclude(test.ref, *test.taken, !test.has_failed, test.started);
  if (observed.doubt) {
    note_doubt({ErrorKind::not_found, *observed.doubt});
    result.doubt = *observed.doubt;
  } else {
    accept(test, result, observed);
  }
  keep_observed(test, observed);
}

// The files of a split entry that have passed are proven even so.
void RunEvidence::end_without_pass(Tested& test, TestResult& result, bool adopted) {
  if (test.has_failed) {
    result.fingerprint = test.taken ? test.taken->fingerprint.digest : "";
    result.doubt = test.taken ? "" : test.taken.error().message;
  }
  if (!test.taken || !m_decider.is_observed(test.ref) || doubt_about(test, adopted)) {
    return;
  }
  auto observed = m_observations.conclude(test.ref, *test.taken, false, test.started);
  if (test.has_failed) {
    result.observed = observed.holding;
  }
  keep_observed(test, observed);
}

void RunEvidence::audit(const Tested& test, TestResult& result) {
  if (!is_failure(result.outcome) || altering_flag(sources().plan, test.ref) ||
      sources().inputs.change(definition(test.ref.stage))) {
    return;
  }
  for (const auto& [file, run] : m_observations.missed(test.ref)) {
    result.reuse_missed = std::max(result.reuse_missed.value_or(run), run);
    m_changes.misses.push_back({m_decider.fingerprinter().test_name(test.ref), file, header().commit});
  }
}

void RunEvidence::test_ended(TestRef test, TestResult& result, bool adopted) {
  if (is_missing(result.outcome) && !m_tests.contains({test.stage, test.test})) {
    return;
  }
  Tested& own = tested(test);
  for (std::string& fingerprint : std::exchange(own.in_question, {})) {
    if (m_begun.erase(fingerprint) == 0 && m_unfinished_in_store.erase(fingerprint) > 0) {
      m_changes.finished.push_back(std::move(fingerprint));
    }
  }
  if (counts_as_failure(result.outcome) && !own.has_failed) {
    add_failure(own);
  }
  const bool is_step = definition(test.stage).is_step();
  if (is_step) {
    m_decider.step_finished(test.stage);
  }
  const bool is_checked = check_inputs(false);
  if (is_acceptable(result.outcome)) {
    end_with_pass(own, result, adopted);
  } else {
    end_without_pass(own, result, adopted);
    audit(own, result);
  }
  result.also_failed.assign(own.also_failed.begin(), own.also_failed.end());
  m_observations.forget(test);
  if (own.awaited_teardowns == 0 && is_checked) {
    store_proof(own);
  } else if (own.awaited_teardowns == 0) {
    m_unchecked.push_back(&own);
  }
  const bool is_quick = sources().clock.now() - m_last_write < k_quick_write;
  m_quick_writes = is_quick ? m_quick_writes + 1 : 0;
  if (m_quick_writes <= k_most_quick_writes || !m_changes.failures.empty() || result.reuse_missed) {
    write();
  } else {
    m_last_write = sources().clock.now();
  }
}

void RunEvidence::write() {
  m_changes.begun.assign(m_begun.begin(), m_begun.end());
  m_unfinished_in_store.merge(m_begun);
  m_last_write = sources().clock.now();
  if (m_changes.empty()) {
    return;
  }
  const auto written = sources().store.write(header().id, sources().policy.scope.owner,
                                             std::exchange(m_changes, {}), sources().clock.wall_time());
  if (!written) {
    notice_once("some results cannot be reused, because they were not stored: " + written.error().message);
  }
}

void RunEvidence::tick() {
  if (!m_unchecked.empty()) {
    check_inputs(false);
  }
  if (!m_changes.empty() || !m_begun.empty()) {
    write();
  }
}

void RunEvidence::finish() {
  check_inputs(true);
  write();
}

}  // namespace proctor
