#include "evidence/gate/evidence_reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "evidence/gate/moved_failures.hpp"
#include "plan/binary_waivers.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

bool is_closing(const Attempt& attempt) {
  return attempt.part == k_closing_part;
}

ErrorFingerprint error_of(const TestRecord& test) {
  std::vector<const Attempt*> failed;
  for (const Attempt& attempt : test.attempts) {
    if (is_failure(attempt.outcome)) {
      failed.push_back(&attempt);
    }
  }
  ErrorFingerprint error = failed.empty() ? ErrorFingerprint{.text = test.result.reason, .unclear = true}
                                          : error_fingerprint(failed);
  // Until the test has finished, more of it may fail, so its error is like no other.
  error.unclear = error.unclear || !test.finished;
  return error;
}

void count_attempts(const TestRecord& test, const std::optional<AppliedWaiver>& waiver,
                    TestEvidence& evidence) {
  TestRecord own = test;
  std::erase_if(own.attempts, is_closing);
  for (const Attempt& attempt : own.whole_attempts()) {
    const Outcome outcome = excused(attempt.outcome, attempt.ran, waiver);
    // A flaky attempt is one that a plugin of the framework has run again.
    const bool is_flaky = outcome == Outcome::flaky;
    evidence.attempts += is_missing(outcome) ? 0 : 1;
    evidence.failures += is_failure(outcome) || (is_flaky && !waiver) ? 1 : 0;
    // An attempt is unstable if only waived cases failed in it, so the rest of it has passed.
    evidence.passes +=
        outcome == Outcome::passed || outcome == Outcome::xpassed || outcome == Outcome::unstable || is_flaky
            ? 1
            : 0;
  }
}

// True if the test failed only in cases that these waivers cover.
bool waivers_explain(const CaseWaivers& waivers, const TestRecord& test) {
  auto cases = test.cases(true);
  std::erase_if(cases, [](const CaseResult& one) { return !is_failure(one.outcome); });
  return !cases.empty() && std::ranges::all_of(cases, [&](const CaseResult& one) {
    const auto exact = waivers.find(one.id);
    return exact != waivers.end() ? exact->second.has_value()
                                  : waiver_of_case(waivers, test.id, one.id).has_value();
  });
}

}  // namespace

EvidenceReader::EvidenceReader(const Plan& plan, const Requirements& requirements, bool borrowed)
    : m_plan(plan), m_content(requirements.content), m_borrowed(borrowed) {
  for (const GateTest& test : requirements.tests) {
    m_known.emplace(test.key, test);
  }
  size_t count = 0;
  for (const PlannedStage& stage : plan.stages) {
    m_first_index.push_back(std::exchange(count, count + stage.tests.size()));
  }
}

CaseWaivers EvidenceReader::ignored_waivers(TestRef ref) const {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  return stage.ignores_waivers ? case_waivers(m_plan.catalog->waivers, test.id, test.runner->kind,
                                              waiver_target(*stage.definition, stage.name))
                               : CaseWaivers{};
}

// --exclude-test is applied inside each entry, as it runs.
bool EvidenceReader::may_lack_cases(TestRef ref) const {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& test = stage.tests[ref.test];
  return test.runner->kind.has_cases && !stage.runs_whole &&
         std::ranges::any_of(m_plan.excluded_names, [&](const std::string& name) {
           return test.is_suite() || contains(test.id, " ") || contains(name, "*") ||
                  name.starts_with(test.id) || test.id.starts_with(name);
         });
}

TestEvidence EvidenceReader::read(const RunRecord& record, TestRef ref) const {
  const PlannedStage& stage = m_plan.stages[ref.stage];
  const PlannedTest& planned = stage.tests[ref.test];
  const TestRecord& test = record.test(ref);
  const auto& waiver = test.finished ? test.result.waiver : planned.waiver;
  TestEvidence evidence{.key = key_of(*stage.definition, planned),
                        .content = m_content,
                        .run = record.header.id,
                        .index = m_first_index[ref.stage] + ref.test,
                        .outcome = test.result.outcome,
                        .reused = test.result.reused_from.has_value(),
                        .waived = waiver.has_value(),
                        .borrowed = m_borrowed,
                        .measured = std::ranges::any_of(test.attempts, &Attempt::needs_closing)};
  const auto found = m_known.find(evidence.key);
  const GateTest known = found == m_known.end() ? GateTest{} : found->second;
  const CaseWaivers ignored = ignored_waivers(ref);
  evidence.forecast = known.fingerprint;
  evidence.waivers = known.waivers;
  evidence.whole = planned.holder.empty() && !m_borrowed && !may_lack_cases(ref) && ignored.empty() &&
                   !(stage.ignores_waivers && known.waived);
  evidence.fingerprint = evidence.whole ? test.result.fingerprint : "";
  if (!evidence.fingerprint.empty()) {
    evidence.observed = test.result.observed;
  }
  count_attempts(test, waiver, evidence);

  // A part of the tests may well have less coverage than all of them.
  const bool only_lacks_coverage =
      evidence.failures == 0 && !record.full() && std::ranges::any_of(test.attempts, is_closing);
  // An entry that the requirements lack has a SKIP waiver, and runs only because a flag overrides that.
  const auto first_share = m_known.lower_bound(evidence.key.entry());
  const bool is_skipped =
      !m_borrowed && (first_share == m_known.end() || first_share->first.entry() != evidence.key.entry());
  const bool is_expected = is_skipped || (!ignored.empty() && waivers_explain(ignored, test));
  if (only_lacks_coverage || is_expected) {
    evidence.outcome = Outcome::cancelled;
    evidence.failures = 0;
  } else if (is_failure(evidence.outcome) || (is_missing(evidence.outcome) && evidence.failures > 0)) {
    evidence.outcome = is_failure(evidence.outcome) ? evidence.outcome : Outcome::failed;
    evidence.failures = std::max<size_t>(evidence.failures, 1);
  } else if (evidence.outcome != Outcome::flaky && evidence.outcome != Outcome::unstable) {
    evidence.failures = 0;  // XFAIL on a split entry expects a failure in some part
  }
  if (evidence.failures > 0) {
    evidence.error = error_of(test);
    evidence.place = place_of(*stage.definition, planned);
    // These flags change the fingerprint, but the failure is about the code that has the expected one.
    if (m_plan.imports_only_planned || std::ranges::count(m_plan.partial_flags, "--ignore-waivers") > 0) {
      evidence.fingerprint.clear();
    }
    if (evidence.fingerprint.empty()) {
      evidence.observed = known.observed;
    }
  } else if (std::ranges::any_of(test.rules.rules,
                                 [](const PartRule& part) { return part.reused_from.has_value(); })) {
    evidence.reused = true;
  }
  evidence.lasting = evidence.failures > 0 || known.repeats > 0 || known.failed_before;
  return evidence;
}

std::optional<TestEvidence> EvidenceReader::failure_of(const RunRecord& record, TestRef test) const {
  // Which waiver applies is known only when the test has finished.
  if (!record.test(test).finished && !m_plan.stages[test.stage].tests[test.test].device_waivers.empty()) {
    return std::nullopt;
  }
  TestEvidence evidence = read(record, test);
  return is_failure(evidence.outcome) ? std::optional(std::move(evidence)) : std::nullopt;
}

std::vector<TestEvidence> EvidenceReader::results_of(const RunRecord& record) const {
  std::set<std::string> covered_folders;
  for (size_t s = 0; s < record.stages.size(); ++s) {
    for (size_t t = 0; t < record.stages[s].tests.size(); ++t) {
      const TestRecord& test = record.test({s, t});
      if (test.closed && std::ranges::none_of(test.attempts, is_closing)) {
        covered_folders.insert(m_plan.stages[s].tests[t].runner->dir);
      }
    }
  }
  std::vector<TestEvidence> results;
  for (size_t s = 0; s < record.stages.size(); ++s) {
    const StageRecord& stage = record.stages[s];
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      const PlannedTest& planned = m_plan.stages[s].tests[t];
      TestEvidence evidence = read(record, {s, t});
      const bool is_in_doubt = (stage.tests[t].result.unconfirmed && stage.verdict != Verdict::passed) ||
                               (evidence.measured && !covered_folders.contains(planned.runner->dir));
      if (is_in_doubt && is_acceptable(evidence.outcome)) {
        evidence.outcome = evidence.failures > 0 ? Outcome::failed : Outcome::cancelled;
        evidence.passes = 0;
      }
      if (!planned.always_skipped() && (!is_missing(evidence.outcome) || evidence.measured)) {
        results.push_back(std::move(evidence));
      }
    }
  }
  return results;
}

std::set<TestKey> EvidenceReader::missing_from(const RunRecord& record) const {
  std::set<TestKey> missing;
  for (size_t s = 0; s < record.stages.size(); ++s) {
    const PlannedStage& stage = m_plan.stages[s];
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      if (is_missing(record.test({s, t}).result.outcome)) {
        missing.insert(key_of(*stage.definition, stage.tests[t]));
      }
    }
  }
  return missing;
}

std::vector<TargetResult> target_results(const RunRecord& record, const std::string& commit) {
  std::set<std::string> whole_stages;
  for (size_t s = 0; record.full() && s < record.stages.size(); ++s) {
    whole_stages.insert(record.stages[s].header.group);
  }
  for (const StageRecord& stage : record.stages) {
    if (std::ranges::any_of(stage.tests,
                            [](const TestRecord& test) { return is_missing(test.result.outcome); })) {
      whole_stages.erase(stage.header.group);
    }
  }
  std::vector<TargetResult> results;
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      const Outcome outcome = test.result.outcome;
      if (is_failure(outcome) || (!is_missing(outcome) && !whole_stages.contains(stage.header.group))) {
        results.push_back({commit, stage.header.group, stage.header.step ? "" : test.id,
                           is_failure(outcome) ? std::optional(error_of(test)) : std::nullopt});
      }
    }
  }
  for (const std::string& stage : whole_stages) {
    results.push_back({commit, stage});
  }
  return results;
}

}  // namespace proctor
