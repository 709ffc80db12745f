// In these queries, `t` is the row that holds a test's result, and `a` is any row of the same test.

#include "store/queries.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "record/attempt_fields.hpp"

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

// Returns the attempts of the test whose result is in the row with this id, in the order in which they ended.
Query select_attempts(Database& database, std::int64_t result_row) {
  return database.query(
      "SELECT a.outcome, a.ran, a.duration_s, a.error, a.metrics "
      "FROM attempts t JOIN attempts a USING (run, stage_index, test_index) "
      "WHERE t.id = ? AND a.outcome IS NOT NULL ORDER BY a.id",
      result_row);
}

std::vector<AttemptSummary> select_summaries(Database& database, std::int64_t result_row) {
  std::vector<AttemptSummary> attempts;
  for (Query row = select_attempts(database, result_row); row.next();) {
    attempts.push_back({outcome_of(row, 0), row.boolean(1), Seconds(row.real(2)),
                        json_of<std::optional<ErrorFingerprint>>(row, 3)});
  }
  return attempts;
}

// The metrics are those of the attempt that TestRecord::representative_attempt would choose.
void add_attempts(Database& database, std::int64_t result_row, PastResult& result) {
  bool has_failed = false;
  for (Query row = select_attempts(database, result_row); row.next();) {
    ++result.attempts;
    result.duration += Seconds(row.real(2));
    if (const bool failed = is_failure(outcome_of(row, 0)); failed || !has_failed) {
      result.metrics = json_of<std::vector<Metric>>(row, 4);
      has_failed = failed;
    }
  }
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
  return parse_outcome(row.text(column)).value_or(Outcome::not_run);
}

Observation observed_run(const Query& row) {
  return {.run = row.integer(0),
          .started = WallTime(WallTime::duration(row.integer(1))),
          .series = row.text(2),
          .commit = row.text(3),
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
    if (run.verdict == Verdict::running) {
      continue;
    }
    for (Query test =
             database.query("SELECT result FROM attempts WHERE run = ? AND result IS NOT NULL", run.id);
         test.next();) {
      ++run.tally[outcome_of(test, 0)];
    }
  }
  return runs;
}

std::vector<std::string> select_test_names(Database& database) {
  std::vector<std::string> names;
  // The recursion jumps from each name to the next in the index, where DISTINCT would read every row.
  for (Query row = database.query(
           "WITH RECURSIVE names (name) AS (SELECT min(test) FROM attempts WHERE result IS NOT NULL UNION "
           "ALL "
           "SELECT (SELECT min(test) FROM attempts WHERE result IS NOT NULL AND test > name) "
           "FROM names WHERE name IS NOT NULL) "
           "SELECT name FROM names WHERE EXISTS (SELECT 1 FROM attempts JOIN runs ON runs.id = run "
           "WHERE test = name AND result IS NOT NULL AND verdict <> 'running') ORDER BY name");
       row.next();) {
    names.push_back(row.text(0));
  }
  return names;
}

std::vector<PastResult> select_history(Database& database, const std::string& test, size_t most) {
  std::vector<PastResult> history;
  for (Query row = database.query("SELECT run, started_ms, commit_id, dirty, is_full, verdict, "
                                  "runs.duration_s, stage, device, result, "
                                  "reason, t.id FROM attempts t JOIN runs ON runs.id = run "
                                  "WHERE test = ? AND result IS NOT NULL AND verdict <> 'running' "
                                  "ORDER BY run DESC, stage_index, test_index LIMIT ?",
                                  test, most);
       row.next();) {
    history.push_back({.run = run_of(row),
                       .stage = row.text(7),
                       .gpu = row.text(8),
                       .test = test,
                       .outcome = outcome_of(row, 9),
                       .reason = row.text(10)});
    add_attempts(database, row.integer(11), history.back());
  }
  return history;
}

StatsByStage select_test_stats(Database& database) {
  StatsByStage stats;
  for (Query row = database.query(
           "SELECT stage_group, test, estimate_s, failed_last FROM attempts WHERE failed_last IS NOT NULL");
       row.next();) {
    stats[row.text(0)][row.text(1)] = {row.seconds(2), row.boolean(3)};
  }
  return stats;
}

std::vector<Observation> select_observations(Database& database, const HistoryKey& key) {
  std::vector<Observation> history;
  for (Query row = database.query(
           "SELECT run, started_ms, series, commit_id, is_clean, gpus, waived, result, t.id, is_repeated "
           "FROM attempts t JOIN runs ON runs.id = run "
           "WHERE test = ? AND history_stage = ? AND history_gpu = ? AND result IS NOT NULL AND verdict <> "
           "'running' AND NOT altered_cases",
           key.test, key.stage, key.gpu);
       row.next();) {
    Observation run = observed_run(row);
    run.waived = json_of<std::vector<std::string>>(row, 6);
    auto seen = observe(std::move(run), outcome_of(row, 7), select_summaries(database, row.integer(8)),
                        row.boolean(9));
    if (seen) {
      history.push_back(std::move(*seen));
    }
  }
  return history;
}

std::vector<HistoryKey> select_failed_keys(Database& database) {
  std::vector<HistoryKey> keys;
  // CROSS JOIN makes SQLite start from the failed attempts, which are few.
  for (Query row = database.query(
           "SELECT DISTINCT t.test, t.history_stage, t.history_gpu "
           "FROM attempts a CROSS JOIN attempts t USING (run, stage_index, test_index) "
           "CROSS JOIN runs ON runs.id = a.run "
           "WHERE a.error IS NOT NULL AND a.ran AND t.result IS NOT NULL AND verdict <> 'running'");
       row.next();) {
    keys.push_back({row.text(0), row.text(1), row.text(2)});
  }
  return keys;
}

std::vector<KeyedResult> select_results_with_key(Database& database, const std::string& reuse_key) {
  std::vector<KeyedResult> results;
  for (Query row =
           database.query("SELECT run, result, reused_from, t.id, sources_changed, "
                          "EXISTS (SELECT 1 FROM attempts WHERE run = t.run AND stage_group = t.stage_group "
                          "AND shared_failure), "
                          "abandoned_after IS NOT NULL, stamps FROM attempts t JOIN runs ON runs.id = run "
                          "WHERE reuse_key = ? AND verdict <> 'running' ORDER BY end_order DESC, t.id DESC",
                          reuse_key);
       row.next();) {
    const auto attempts = select_summaries(database, row.integer(3));
    results.push_back(
        {.run = row.integer(0),
         .outcome = outcome_of(row, 1),
         .reused_from = row.is_null(2) ? std::nullopt : std::optional(row.integer(2)),
         .has_failed_attempt = std::ranges::any_of(attempts, is_failure, &AttemptSummary::outcome),
         .sources_changed = row.boolean(4),
         .shared_failure = row.boolean(5),
         .abandoned = row.boolean(6),
         .stamps = row.text(7)});
  }
  return results;
}

}  // namespace proctor
