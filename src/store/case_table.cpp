// In these queries, `c` is a case, `r` is one of its results, and `t` is the row with its entry's result.

#include "store/case_table.hpp"

#include <chrono>
#include <unordered_map>

#include "base/text.hpp"
#include "store/name_table.hpp"
#include "store/queries.hpp"

namespace proctor {
namespace {

// What the attempts of one run add up to for one case.
struct CaseCounts {
  int attempts = 0;
  int passes = 0;
  int failures = 0;
  Seconds time{};
  Seconds failing_time{};

  void add(const CaseResult& result) {
    const Outcome outcome = result.outcome;
    // A flaky case has failed and passed within the attempt, through a plugin's rerun.
    const bool passed =
        outcome == Outcome::passed || outcome == Outcome::xpassed || outcome == Outcome::flaky;
    const bool failed = is_failure(outcome) || outcome == Outcome::unstable || outcome == Outcome::flaky;
    attempts += outcome == Outcome::waived || is_missing(outcome) ? 0 : 1;
    passes += passed ? 1 : 0;
    failures += failed ? 1 : 0;
    time += result.duration;
    failing_time += failed ? result.duration : Seconds(0);
  }
};

// SQLite stores a small integer in fewer bytes than a real number.
std::int64_t stored_milliseconds(Seconds time) {
  return std::chrono::round<std::chrono::milliseconds>(time).count();
}

Seconds stored_time(const Query& row, int column) {
  return std::chrono::milliseconds(row.integer(column));
}

std::unordered_map<std::string, std::int64_t> case_numbers(Database& database, const std::string& entry) {
  std::unordered_map<std::string, std::int64_t> numbers;
  for (Query row = database.query("SELECT name, id FROM cases WHERE test = ?", entry); row.next();) {
    numbers.emplace(row.text(0), row.integer(1));
  }
  return numbers;
}

}  // namespace

void index_cases(Database& database, const RunRecord& run, TestRef test) {
  constexpr size_t k_longest_reason = 400;
  const TestRecord& record = run.test(test);
  std::unordered_map<std::string_view, CaseCounts> counts;
  for (const Attempt& attempt : record.attempts) {
    for (const CaseResult& result : attempt.cases) {
      if (result.id != record.id) {
        counts[result.id].add(result);
      }
    }
  }
  if (counts.empty()) {
    return;
  }
  auto numbers = case_numbers(database, record.id);
  for (const CaseResult& result : record.cases(run.header.repeat > 0)) {
    const auto counted_case = counts.find(result.id);
    if (counted_case == counts.end()) {
      continue;
    }
    const auto [number, is_new] = numbers.try_emplace(result.id);
    if (is_new) {
      database.run("INSERT INTO cases (test, name, last_run) VALUES (?, ?, ?)", record.id, result.id,
                   run.header.id);
      number->second = database.last_row_id();
    }
    const CaseCounts& sum = counted_case->second;
    database.run(
        "REPLACE INTO case_results VALUES (?, ?, ?, ?, nullif(?, 'passed'), ?, ?, ?, ?, ?, nullif(?, ''))",
        run.header.id, test.stage, test.test, number->second, to_string(result.outcome), sum.attempts,
        sum.passes, sum.failures, stored_milliseconds(sum.time), stored_milliseconds(sum.failing_time),
        abridged(result.reason, k_longest_reason));
  }
  database.run(
      "UPDATE cases SET last_run = ?1 WHERE last_run < ?1 AND id IN "
      "(SELECT case_id FROM case_results WHERE run = ?1 AND stage_index = ?2 AND test_index = ?3)",
      run.header.id, test.stage, test.test);
}

void forget_unused_cases(Database& database) {
  database.run(
      "DELETE FROM cases WHERE last_run < coalesce((SELECT min(run) FROM case_results), last_run + 1)");
}

std::vector<StoredCase> select_cases_named(Database& database, const std::string& name) {
  std::vector<StoredCase> cases;
  for (Query row = database.query("SELECT test FROM cases WHERE name = ? ORDER BY test", name); row.next();) {
    cases.push_back({name, row.text(0)});
  }
  return cases;
}

Durations select_case_durations(Database& database) {
  Durations durations;
  for (Query row = database.query(
           "SELECT c.name, r.time_ms / r.attempts FROM case_results r JOIN cases c ON c.id = r.case_id "
           "WHERE r.run IN (SELECT last_run FROM cases) AND r.run = c.last_run AND r.attempts > 0");
       row.next();) {
    durations.set(row.text(0), stored_time(row, 1));
  }
  return durations;
}

std::vector<StoredCase> select_case_names(Database& database) {
  std::vector<StoredCase> cases;
  for (Query row = database.query("SELECT name, test FROM cases ORDER BY name, test"); row.next();) {
    cases.push_back({row.text(0), row.text(1)});
  }
  return cases;
}

std::vector<PastResult> select_case_history(Database& database, const StoredCase& stored, size_t most) {
  std::vector<PastResult> history;
  for (Query row = database.query(
           "SELECT t.run, started_ms, commit_id, dirty, is_full, verdict, runs.duration_s, "
           "(SELECT name FROM names WHERE id = stage), (SELECT name FROM names WHERE id = device), "
           "r.outcome, r.reason, r.time_ms, r.attempts "
           "FROM cases c CROSS JOIN results t CROSS JOIN case_results r USING (run, stage_index, test_index) "
           "CROSS JOIN runs ON runs.id = t.run "
           "WHERE c.test = ? AND c.name = ? AND t.test = ? AND r.case_id = c.id "
           "ORDER BY t.run DESC, t.stage_index, t.test_index LIMIT ?",
           stored.entry, stored.name, find_name(database, stored.entry), most);
       row.next();) {
    history.push_back({.run = run_of(row),
                       .stage = row.text(7),
                       .gpu = row.text(8),
                       .test = stored.name,
                       .outcome = outcome_of(row, 9),
                       .duration = stored_time(row, 11),
                       .attempts = static_cast<size_t>(row.integer(12)),
                       .reason = row.text(10)});
  }
  return history;
}

std::vector<Observation> select_case_observations(Database& database, const std::string& entry,
                                                  const HistoryKey& key, RunId first_run) {
  std::vector<Observation> history;
  for (Query row = database.query(
           "SELECT t.run, started_ms, series, commit_id, is_clean, gpus, r.outcome, r.passes, r.failures, "
           "r.failing_ms, r.reason, base "
           "FROM cases c CROSS JOIN results t CROSS JOIN case_results r USING (run, stage_index, test_index) "
           "CROSS JOIN runs ON runs.id = t.run "
           "WHERE c.test = ? AND c.name = ? AND t.test = ? AND history_stage = ? AND history_gpu = ? "
           "AND t.run >= ? AND r.case_id = c.id AND r.passes + r.failures > 0",
           entry, key.test, find_name(database, entry), find_name(database, key.stage),
           find_name(database, key.gpu), first_run);
       row.next();) {
    Observation& seen = history.emplace_back(observed_run(row, 11));
    seen.passes = static_cast<size_t>(row.integer(7));
    seen.failures = static_cast<size_t>(row.integer(8));
    seen.failing_time = stored_time(row, 9);
    if (seen.failures > 0) {
      seen.failed = outcome_of(row, 6) != Outcome::flaky;
      seen.error = ErrorFingerprint{.text = row.text(10), .cases = {key.test}};
    }
  }
  return history;
}

}  // namespace proctor
