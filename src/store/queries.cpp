// These queries join `runs`, because a run that is being pruned is gone from there first.

#include "store/queries.hpp"

#include "base/json.hpp"
#include "record/attempt_fields.hpp"
#include "store/name_table.hpp"

namespace proctor {
namespace {

template <typename T>
T json_of(const Query& row, int column) {
  T value;
  if (!row.is_null(column)) {
    from_json_value(Json::parse(row.text(column)), value);
  }
  return value;
}

}  // namespace

RunSummary run_of(const Query& row) {
  return {.id = row.integer(0),
          .started = WallTime(WallTime::duration(row.integer(1))),
          .commit = row.text(2),
          .dirty = row.boolean(3),
          .full = row.boolean(4),
          .verdict = parse_verdict(row.text(5)).value_or(Verdict::incomplete),
          .duration = row.seconds(6)};
}

Outcome outcome_of(const Query& row, int column) {
  return row.is_null(column) ? Outcome::passed : parse_outcome(row.text(column)).value_or(Outcome::not_run);
}

Observation observed_run(const Query& row, int base_column) {
  return {.run = row.integer(0),
          .started = WallTime(WallTime::duration(row.integer(1))),
          .series = row.text(2),
          .commit = row.text(3),
          .base = row.text(base_column),
          .clean = row.boolean(4),
          .gpus = static_cast<int>(row.integer(5))};
}

std::vector<RunSummary> select_runs(Database& database, size_t most) {
  std::vector<RunSummary> runs;
  for (Query row =
           database.query("SELECT id, started_ms, commit_id, dirty, is_full, verdict, duration_s FROM runs "
                          "ORDER BY id DESC LIMIT ?",
                          most);
       row.next();) {
    RunSummary& run = runs.emplace_back(run_of(row));
    for (Query test = database.query("SELECT outcome FROM results WHERE run = ?", run.id); test.next();) {
      ++run.tally[outcome_of(test, 0)];
    }
  }
  return runs;
}

std::vector<std::string> select_test_names(Database& database) {
  std::vector<std::string> names;
  for (Query row =
           database.query("SELECT name FROM names WHERE EXISTS "
                          "(SELECT 1 FROM results CROSS JOIN runs ON runs.id = run WHERE test = names.id) "
                          "ORDER BY name");
       row.next();) {
    names.push_back(row.text(0));
  }
  return names;
}

std::vector<PastResult> select_history(Database& database, const std::string& test, size_t most) {
  std::vector<PastResult> history;
  for (Query row = database.query(
           "SELECT run, started_ms, commit_id, dirty, is_full, verdict, runs.duration_s, "
           "(SELECT name FROM names WHERE id = stage), (SELECT name FROM names WHERE id = device), outcome, "
           "results.duration_s, attempts, reason, metrics FROM results CROSS JOIN runs ON runs.id = run "
           "WHERE test = ? ORDER BY run DESC, stage_index, test_index LIMIT ?",
           find_name(database, test), most);
       row.next();) {
    history.push_back({.run = run_of(row),
                       .stage = row.text(7),
                       .gpu = row.text(8),
                       .test = test,
                       .outcome = outcome_of(row, 9),
                       .duration = Seconds(row.real(10)),
                       .attempts = static_cast<size_t>(row.integer(11)),
                       .reason = row.text(12),
                       .metrics = json_of<std::vector<Metric>>(row, 13)});
  }
  return history;
}

std::vector<Observation> select_observations(Database& database, const HistoryKey& key, RunId first_run) {
  std::vector<Observation> history;
  for (Query row = database.query(
           "SELECT run, started_ms, series, commit_id, is_clean, gpus, tested, failed, passes, failures, "
           "failing_s, error, waived, base, branch FROM results CROSS JOIN runs ON runs.id = run "
           "WHERE test = ? AND history_stage = ? AND history_gpu = ? AND run >= ? AND NOT altered_cases "
           "AND (tested OR waived IS NOT NULL)",
           find_name(database, key.test), find_name(database, key.stage), find_name(database, key.gpu),
           first_run);
       row.next();) {
    Observation& seen = history.emplace_back(observed_run(row, 13));
    seen.branch = row.text(14);
    seen.tested = row.boolean(6);
    seen.failed = row.boolean(7);
    seen.passes = static_cast<size_t>(row.integer(8));
    seen.failures = static_cast<size_t>(row.integer(9));
    seen.failing_time = Seconds(row.real(10));
    seen.error = json_of<std::optional<ErrorFingerprint>>(row, 11);
    seen.waived = json_of<std::vector<std::string>>(row, 12);
  }
  return history;
}

std::vector<HistoryKey> select_failed_keys(Database& database) {
  std::vector<HistoryKey> keys;
  for (Query row = database.query(
           "SELECT DISTINCT (SELECT name FROM names WHERE id = test), "
           "(SELECT name FROM names WHERE id = history_stage), (SELECT name FROM names WHERE id = "
           "history_gpu) "
           "FROM results INDEXED BY failed_results CROSS JOIN runs ON runs.id = run WHERE failures > 0");
       row.next();) {
    keys.push_back({row.text(0), row.text(1), row.text(2)});
  }
  return keys;
}

}  // namespace proctor
