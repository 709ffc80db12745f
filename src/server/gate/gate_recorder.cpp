#include "server/gate/gate_recorder.hpp"

#include <algorithm>

#include "server/state/reuse_audit.hpp"

namespace proctor {
namespace {

// Deciding the gate reads all its evidence, which is too slow to do for each of a thousand failures.
constexpr Seconds k_publication_gap{5};

// Reading a test takes as long as it has attempts, so only its first failure and its end are looked at.
std::optional<TestRef> newly_failed_test(const Event& event, const RunRecord& record) {
  if (const auto* ended = std::get_if<AttemptFinished>(&event);
      ended != nullptr && is_failure(ended->attempt.outcome)) {
    const auto failures =
        std::ranges::count_if(record.test(ended->test).attempts, is_failure, &Attempt::outcome);
    return failures == 1 ? std::optional(ended->test) : std::nullopt;
  }
  const auto* finished = std::get_if<TestFinished>(&event);
  return finished != nullptr && is_failure(finished->result.outcome) ? std::optional(finished->test)
                                                                     : std::nullopt;
}

bool has_failed_attempt(const TestFinished& finished, const RunRecord& record) {
  const Outcome outcome = finished.result.outcome;
  return is_failure(outcome) || outcome == Outcome::flaky ||
         (is_missing(outcome) &&
          std::ranges::any_of(record.test(finished.test).attempts, is_failure, &Attempt::outcome));
}

}  // namespace

GateRecorder::GateRecorder(const ServerConfig& config, BotStore& store, const Clock& clock, const BotRun& run,
                           const Plan& plan, const std::optional<GatePlan>& gate)
    : m_keeper(config, store, clock), m_store(store), m_clock(clock), m_run(run), m_plan(plan) {
  if (gate) {
    m_keeper.require(run, *gate);
    m_evidence.emplace(plan, gate->requirements, false);
    m_reusable = gate->reusable;
    if (!gate->withdrawn.empty()) {  // a green status may have rested on it
      m_keeper.publish(run.thread.repository, run.revision.commit);
    }
    m_has_news = true;
  } else if (run.thread.pull != 0) {
    m_evidence.emplace(plan, Requirements{pull_content(run)}, true);
  }
  m_start_position = store.gate().next_position();
}

void GateRecorder::on_event(const Event& event, const RunRecord& record) {
  const auto test = m_evidence ? newly_failed_test(event, record) : std::nullopt;
  if (auto failure = test ? m_evidence->failure_of(record, *test) : std::nullopt) {
    failure->time = m_clock.wall_time();
    if (!failure->forecast.empty()) {
      auto& failed = m_failed_fingerprints[failure->key.entry()].fingerprints;
      failed.insert(failure->forecast);
      failed.insert(failure->observed.begin(), failure->observed.end());
    }
    m_unstored.insert_or_assign(failure->index, std::move(*failure));
    m_has_news = true;
    // A green status must not outlive the first failure, even if this process dies now.
    store_failures(m_failure_positions.empty());
  }
  if (const auto* finished = std::get_if<TestFinished>(&event);
      finished != nullptr && !finished->result.fingerprint.empty() && has_failed_attempt(*finished, record)) {
    note_finished_failure(*finished);
    store_failures(false);
  }
}

// A pull request's own code may cause a miss, so only a branch's miss speaks against other observations.
void GateRecorder::note_finished_failure(const TestFinished& finished) {
  const PlannedStage& stage = m_plan.stages[finished.test.stage];
  const TestResult& result = finished.result;
  FailedFingerprints& failed =
      m_failed_fingerprints[key_of(*stage.definition, stage.tests[finished.test.test]).entry()];
  failed.fingerprints.insert(result.fingerprint);
  failed.fingerprints.insert(result.observed.begin(), result.observed.end());
  failed.fingerprints.insert(result.also_failed.begin(), result.also_failed.end());
  if (result.reuse_missed) {
    ++m_uncounted_misses;
    failed.distrusts_observations = m_run.thread.pull == 0 && !m_run.group;
  }
}

void GateRecorder::on_tick(const RunRecord& /*record*/) {
  if ((m_has_news || !m_failed_fingerprints.empty()) && m_clock.now() >= m_next_publication) {
    store_failures(m_has_news);
  }
}

void GateRecorder::end_reuse() {
  for (const auto& [entry, failed] : m_failed_fingerprints) {
    m_reusing_heads.merge(m_keeper.end_reuse(m_run, entry, failed));
  }
  if (m_uncounted_misses > 0) {
    add_reuse_misses(m_store, m_uncounted_misses);
  }
}

void GateRecorder::store_failures(bool publish) {
  try {
    m_store.transaction([&] {
      for (auto& [index, failure] : m_unstored) {
        failure.position = m_store.gate().next_position();
        m_store.gate().add(m_run.thread.repository, failure);
      }
      end_reuse();
      if (publish) {
        m_keeper.publish(m_run.thread.repository, m_run.revision.commit);
      }
    });
  } catch (const DatabaseError&) {  // a later call tries again, and the tests that are running go on
    m_next_publication = m_clock.now() + k_publication_gap;
    return;
  }
  for (const auto& [index, failure] : m_unstored) {
    m_failure_positions[index] = failure.position;
  }
  m_unstored.clear();
  m_failed_fingerprints.clear();
  m_uncounted_misses = 0;
  if (publish) {
    m_has_news = false;
    m_next_publication = m_clock.now() + k_publication_gap;
  }
}

void GateRecorder::finish(const RunRecord* record) {
  const std::string& repository = m_run.thread.repository;
  end_reuse();
  for (const std::string& head : m_reusing_heads) {
    if (m_run.thread.pull == 0 || head != m_run.revision.commit) {  // the end of the run publishes its own
      m_keeper.publish(repository, head);
    }
  }
  if (!m_evidence) {
    if (record != nullptr && !m_run.group && !m_run.schedule) {
      auto results = target_results(*record, m_run.revision.commit);
      std::ranges::for_each(results, [&](TargetResult& result) { result.branch = m_run.revision.branch; });
      m_keeper.add_target_results(repository, m_run.revision.commit, results);
    }
    return;
  }
  const bool reuses = record != nullptr && record->end.verdict != Verdict::cancelled &&
                      record->end.verdict != Verdict::superseded &&
                      !m_store.run(m_run.id).value_or(m_run).is_cancelled_or_superseded();
  if (reuses) {
    const std::set<TestKey> missing = m_evidence->missing_from(*record);
    std::erase_if(m_reusable, [&](const TestEvidence& one) { return missing.contains(one.key); });
    m_keeper.add_reuse(m_run, m_reusable);
  }
  std::map<size_t, TestEvidence> results = m_unstored;
  for (TestEvidence& result :
       record != nullptr ? m_evidence->results_of(*record) : std::vector<TestEvidence>{}) {
    if (reuses || !result.reused) {
      results.insert_or_assign(result.index, std::move(result));
    }
  }
  const std::int64_t now = m_store.gate().next_position();
  for (auto& [index, result] : results) {
    const auto seen = m_failure_positions.find(index);
    result.position = !is_failure(result.outcome)         ? m_start_position
                      : seen != m_failure_positions.end() ? seen->second
                                                          : now;
    result.time = m_clock.wall_time();
    m_store.gate().add(repository, result);
  }
}

}  // namespace proctor
