#include "evidence/gate/gate.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

namespace proctor {
namespace {

using EvidenceList = std::vector<const TestEvidence*>;

bool has_failed(const TestEvidence& evidence) {
  return is_failure(evidence.outcome);
}

// True if the whole test was executed, with an outcome that lets a run pass.
bool is_fresh_result(const TestEvidence& evidence) {
  return evidence.whole && !evidence.reused && is_acceptable(evidence.outcome);
}

// Code, as exactly as it is known.
struct Content {
  const std::string& fingerprint;
  const std::string& tree;
  // Runs of one test may read different paths, so several observed fingerprints can be true of the same code.
  std::span<const std::string> observed;

  // A result without a fingerprint is about its own tree. A failure also keeps to its expected fingerprint,
  // so that an edit to an unrelated file does not get rid of it.
  bool is_that_of(const TestEvidence& evidence) const {
    if (std::ranges::find_first_of(observed, evidence.observed) != observed.end()) {
      return true;
    }
    if (!fingerprint.empty() && !evidence.fingerprint.empty()) {
      return fingerprint == evidence.fingerprint;
    }
    return tree == evidence.content.tree ||
           (evidence.failures > 0 && !fingerprint.empty() && fingerprint == evidence.forecast);
  }

  // A build or a probe may come out differently each time. That gives one tree many fingerprints, but it must
  // not make a flaky test look fixed.
  bool is_same_code_as(const TestEvidence& evidence) const {
    return tree == evidence.content.tree || is_that_of(evidence);
  }
};

Content content_of(const TestEvidence& evidence) {
  return {evidence.fingerprint, evidence.content.tree, evidence.observed};
}

// Judges one test from the evidence about its entry and its former entries, which is in order.
class TestJudge {
 public:
  TestJudge(const GateTest& test, EvidenceList evidence, const Requirements& requirements,
            const std::vector<TargetResult>& target)
      : m_test(test),
        m_evidence(std::move(evidence)),
        m_requirements(requirements),
        m_target(target),
        m_current(current_content()) {}

  // The most telling result that proves the test, or null.
  const TestEvidence* proving_result() const {
    const TestEvidence* best = nullptr;
    for (const TestEvidence* one : m_evidence) {
      if (may_prove(*one) && is_current(*one) &&
          (best == nullptr || severity(one->outcome) > severity(best->outcome))) {
        best = one;
      }
    }
    return best != nullptr && (!owes_repeats() || best->outcome == Outcome::waived) ? best : nullptr;
  }

  std::optional<Outcome> proof() const {
    const TestEvidence* result = proving_result();
    return result != nullptr ? std::optional(result->outcome) : std::nullopt;
  }

  bool owes_repeats() const {
    size_t attempts = 0;
    for (const TestEvidence* one : m_evidence) {
      attempts += may_prove(*one) ? one->attempts : 0;
    }
    return attempts < static_cast<size_t>(m_test.repeats);
  }

  // Adds the test to at most one of the gate's lists of failures, or else to its flaky tests. Returns true if
  // a failure stands.
  bool report_failures(Gate& gate) const {
    const TestEvidence* excused = nullptr;
    for (size_t i = m_evidence.size(); i-- > 0;) {
      const TestEvidence& one = *m_evidence[i];
      if (counts_against(one) && m_test.repeats > 0 && m_current.is_same_code_as(one)) {
        gate.standing.push_back({m_test, one, tally_on(m_current), true});
        return true;
      }
    }
    for (size_t i = m_evidence.size(); i-- > 0;) {
      const TestEvidence& one = *m_evidence[i];
      if (!counts_against(one) || !has_failed(one) || is_cleared(i)) {
        continue;
      }
      const TargetView target = on_target(one);
      if (target != TargetView::same_error) {
        gate.standing.push_back(
            {m_test, one, tally_on(content_of(one)), false, target == TargetView::unknown, fails_on_base()});
        return true;
      }
      excused = excused != nullptr ? excused : &one;
    }
    if (excused != nullptr) {
      gate.excused.push_back({m_test, *excused, tally_on(content_of(*excused))});
    } else if (const PassTally tally = tally_on(m_current); tally.passes > 0 && tally.failures > 0) {
      gate.flaky.push_back({m_test.key, tally});
    }
    return false;
  }

 private:
  enum class TargetView { unknown, same_error, no_excuse };

  const PullContent& tested() const { return m_requirements.content; }

  // Another pull request's result never speaks for a test, and neither does one whose waivers are gone.
  bool may_speak_for_test(const TestEvidence& one) const {
    return one.content.pull == tested().pull && (one.waivers.empty() || one.waivers == m_test.waivers);
  }

  bool may_prove(const TestEvidence& one) const {
    return one.key == m_test.key && one.whole && is_acceptable(one.outcome) && m_current.is_that_of(one) &&
           one.content.branch == tested().branch && may_speak_for_test(one);
  }

  // True for a result on this tree, unless the hardware or the environment has changed since. A run knows
  // more than a forecast, so its fingerprint holds for as long as the forecast stays what it was.
  bool is_current(const TestEvidence& one) const {
    const std::string& expected = m_test.fingerprint;
    return one.content.tree == tested().tree && one.time >= m_requirements.oldest &&
           (expected.empty() || one.fingerprint.empty() || one.fingerprint == expected ||
            one.forecast == expected);
  }

  const std::string& current_fingerprint() const {
    for (size_t i = m_evidence.size(); i-- > 0;) {
      const TestEvidence& one = *m_evidence[i];
      if (one.key == m_test.key && one.content.branch == tested().branch && !one.fingerprint.empty() &&
          is_current(one) && may_speak_for_test(one)) {
        return one.fingerprint;
      }
    }
    return m_test.fingerprint;
  }

  // If a run has found another environment than the forecast did, the forecast's observations are not about
  // it.
  Content current_content() const {
    const std::string& fingerprint = current_fingerprint();
    return {fingerprint, tested().tree,
            fingerprint == m_test.fingerprint ? m_test.observed : std::span<const std::string>()};
  }

  // If the entry was shared out differently, any of today's shares may hold the case that failed.
  bool counts_against(const TestEvidence& one) const {
    return one.failures > 0 && (one.key.share == m_test.key.share || one.key.shares != m_test.key.shares) &&
           (one.waived || !m_test.waived);
  }

  // A skip or an expected failure clears a failure only after the code has changed. Otherwise the test has
  // merely not been tried again.
  bool is_cleared(size_t position) const {
    const TestEvidence& failure = *m_evidence[position];
    const bool is_back = m_current.is_that_of(failure);
    return std::any_of(m_evidence.begin() + static_cast<std::ptrdiff_t>(position) + 1, m_evidence.end(),
                       [&](const TestEvidence* later) {
                         if (!may_speak_for_test(*later) || !is_fresh_result(*later) ||
                             (later->key != m_test.key && later->key != failure.key)) {
                           return false;
                         }
                         return is_back ? later->passes > 0 && m_current.is_that_of(*later)
                                        : later->passes > 0 || !content_of(*later).is_that_of(failure);
                       });
  }

  bool fails_on_base() const {
    return std::ranges::any_of(m_target, [&](const TargetResult& there) {
      return there.error && there.commit == tested().base && there.stage == m_test.key.stage &&
             there.test == m_test.key.test;
    });
  }

  TargetView on_target(const TestEvidence& failure) const {
    if (m_test.required || m_test.repeats > 0 || !failure.error) {
      return TargetView::no_excuse;
    }
    bool has_result = !m_test.on_target || failure.error->unclear;
    for (const TargetResult& there : m_target) {
      if (there.commit != failure.content.base || there.stage != failure.key.stage ||
          there.test.value_or(m_test.key.test) != m_test.key.test) {
        continue;
      }
      if (there.error && compare_errors(*failure.error, *there.error) == Similarity::same_error) {
        return TargetView::same_error;
      }
      has_result = true;
    }
    return has_result ? TargetView::no_excuse : TargetView::unknown;
  }

  PassTally tally_on(const Content& content) const {
    PassTally tally;
    for (const TestEvidence* one : m_evidence) {
      if ((counts_against(*one) || (one->key == m_test.key && one->whole && one->failures == 0)) &&
          content.is_same_code_as(*one)) {
        tally.passes += one->passes;
        tally.failures += one->failures;
      }
    }
    return tally;
  }

  const GateTest& m_test;
  EvidenceList m_evidence;
  const Requirements& m_requirements;
  const std::vector<TargetResult>& m_target;
  Content m_current;
};

using EvidenceByEntry = std::map<TestKey, EvidenceList>;

// Returns the failure that has ended this reuse, if there is one.
const FingerprintFailure* later_failure(const TestEvidence& evidence, const GateHistory& history) {
  const auto failure_of = [&](const std::string& fingerprint) {
    const auto found = evidence.reused ? history.failed.find(fingerprint) : history.failed.end();
    return found != history.failed.end() && found->second.position > evidence.position ? &found->second
                                                                                       : nullptr;
  };
  const auto observed = std::ranges::find_if(evidence.observed, failure_of);
  return failure_of(observed != evidence.observed.end() ? *observed : evidence.fingerprint);
}

EvidenceByEntry group_by_entry(const GateHistory& history) {
  EvidenceByEntry by_entry;
  for (const TestEvidence& one : history.evidence) {
    if (later_failure(one, history) == nullptr) {
      by_entry[one.key.entry()].push_back(&one);
    }
  }
  return by_entry;
}

std::vector<GateWithdrawal> withdrawals_among(const std::vector<TestKey>& missing, const PullContent& tested,
                                              const GateHistory& history) {
  std::map<TestKey, RunId> failed_in;
  for (const TestEvidence& one : history.evidence) {
    if (const FingerprintFailure* failure = later_failure(one, history);
        failure != nullptr && one.content.pull == tested.pull && one.content.tree == tested.tree) {
      failed_in[one.key] = failure->run;
    }
  }
  std::vector<GateWithdrawal> withdrawals;
  for (const TestKey& key : missing) {
    if (const auto found = failed_in.find(key); found != failed_in.end()) {
      withdrawals.push_back({key, found->second});
    }
  }
  return withdrawals;
}

EvidenceList evidence_about(const GateTest& test, EvidenceByEntry& by_entry) {
  EvidenceList list = by_entry[test.key.entry()];
  for (const TestKey& entry : test.former) {
    std::ranges::copy(by_entry[entry], std::back_inserter(list));
  }
  std::ranges::sort(list, {}, [](const TestEvidence* one) {
    return std::tuple(one->position, has_failed(*one), one->run, one->index);
  });
  return list;
}

// Another pull request with the same head can add failures after the requirements were worked out.
std::vector<GateTest> unforeseen_tests(const Requirements& requirements, const GateHistory& history) {
  std::set<TestKey> known(requirements.gone.begin(), requirements.gone.end());
  for (const GateTest& test : requirements.tests) {
    known.insert(test.key.entry());
  }
  std::set<TestKey> failed;
  for (const TestEvidence& one : history.evidence) {
    if (one.failures > 0 && !one.borrowed && !known.contains(one.key.entry())) {
      failed.insert(one.key);
    }
  }
  std::vector<GateTest> tests(failed.size());
  std::ranges::transform(failed, tests.begin(), [](const TestKey& key) { return GateTest{key}; });
  return tests;
}

GateState state_of(const Gate& gate, const Requirements& requirements, const Circumstances& circumstances) {
  const Activity activity = circumstances.activity;
  if (circumstances.overridden || (gate.proven && activity != Activity::full_run)) {
    return GateState::success;
  }
  if (activity == Activity::full_run || activity == Activity::partial_run) {
    return GateState::pending;
  }
  if (!gate.standing.empty()) {
    return GateState::failure;
  }
  if (!gate.missing.empty()) {
    return activity == Activity::stopped ? GateState::error : GateState::pending;
  }
  return requirements.has_errors || !gate.only_skipped.empty() ? GateState::error : GateState::failure;
}

// What the tests of one stage add up to.
struct StageEvidence {
  bool has_skip = false;
  bool has_other = false;  // a required test has run to some other outcome, or is still to run
  bool has_unproven = false;
};

}  // namespace

std::string_view to_string(GateState state) {
  constexpr std::array<std::string_view, 4> k_names{"success", "pending", "failure", "error"};
  return k_names.at(static_cast<size_t>(state));
}

std::vector<GateProof> list_proofs(const Requirements& requirements, const GateHistory& history) {
  EvidenceByEntry evidence = group_by_entry(history);
  std::vector<GateProof> proofs;
  for (const GateTest& test : requirements.tests) {
    const TestJudge judge(test, evidence_about(test, evidence), requirements, history.target);
    if (const TestEvidence* result = test.required ? judge.proving_result() : nullptr) {
      proofs.push_back({test.key, result->run,
                        result->reused && result->attempts == 0 ? Outcome::reused : result->outcome});
    }
  }
  return proofs;
}

Gate decide_gate(const Requirements& requirements, const GateHistory& history,
                 const Circumstances& circumstances) {
  EvidenceByEntry evidence = group_by_entry(history);
  Gate gate;
  std::map<std::string, StageEvidence> stages;
  for (const GateTest& test : requirements.tests) {
    const TestJudge judge(test, evidence_about(test, evidence), requirements, history.target);
    const bool stands = judge.report_failures(gate);
    const auto proof = judge.proof();
    StageEvidence& stage = stages[test.key.stage];
    stage.has_unproven = stage.has_unproven || !proof;
    if (test.required || std::ranges::count(requirements.unselected, test.key.stage) > 0) {
      stage.has_skip = stage.has_skip || (proof == Outcome::skipped && test.needs_gpu);
      stage.has_other = stage.has_other || (proof != Outcome::skipped && proof != Outcome::waived);
    }
    if (judge.owes_repeats()) {
      gate.owing_repeats.push_back(test.key);
    }
    gate.required += test.required ? 1 : 0;
    if (test.required && !proof && !stands) {
      gate.missing.push_back(test.key);
    }
  }
  gate.withdrawn = withdrawals_among(gate.missing, requirements.content, history);
  for (const GateTest& test : unforeseen_tests(requirements, history)) {
    TestJudge(test, evidence_about(test, evidence), requirements, history.target).report_failures(gate);
  }
  for (const auto& [name, stage] : stages) {
    if (stage.has_skip && !stage.has_other) {
      gate.only_skipped.push_back(name);
    }
  }
  if (!circumstances.approved) {
    gate.lacking = requirements.lacking;
    std::ranges::copy_if(requirements.unselected, std::back_inserter(gate.lacking),
                         [&](const std::string& name) { return stages[name].has_unproven; });
    gate.needs_approval = !gate.lacking.empty() || requirements.target_unreadable;
  }
  gate.proven = gate.standing.empty() && gate.missing.empty() && gate.only_skipped.empty() &&
                !gate.needs_approval && !requirements.has_errors;
  gate.state = state_of(gate, requirements, circumstances);
  return gate;
}

}  // namespace proctor
