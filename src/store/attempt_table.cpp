#include "store/attempt_table.hpp"

#include "analysis/observation.hpp"
#include "analysis/test_stats.hpp"
#include "base/json.hpp"
#include "record/altered_runs.hpp"
#include "record/attempt_fields.hpp"
#include "store/case_table.hpp"

namespace proctor {
namespace {

template <typename T>
std::optional<std::string> json_or_null(const std::vector<T>& items) {
  return items.empty() ? std::nullopt : std::optional(dump(to_json_value(items)));
}

void insert_attempt(Database& database, const RunRecord& run, TestRef ref, const Attempt& attempt) {
  const StageHeader& stage = run.stages[ref.stage].header;
  const auto error = summarise_attempt(attempt).error;
  database.run(
      "INSERT INTO attempts (run, stage_index, test_index, stage_group, test, outcome, ran, shared_failure, "
      "duration_s, error, metrics) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      run.header.id, ref.stage, ref.test, stage.group, run.test(ref).id, to_string(attempt.outcome),
      attempt.ran, attempt.shared_failure, attempt.duration.count(),
      error ? std::optional(dump(to_json_value(*error))) : std::nullopt, json_or_null(attempt.metrics));
}

void insert_attempts(Database& database, const RunRecord& run, TestRef ref) {
  for (const Attempt& attempt : run.test(ref).whole_attempts()) {
    insert_attempt(database, run, ref, attempt);
  }
}

// Adds the test's result to its last row. A test without an attempt first gets a row for this purpose.
void write_result(Database& database, const RunRecord& run, TestRef ref) {
  const StageRecord& stage = run.stages[ref.stage];
  const TestRecord& test = run.test(ref);
  const TestResult& result = test.result;
  if (test.attempts.empty()) {
    database.run(
        "INSERT INTO attempts (run, stage_index, test_index, stage_group, test) VALUES (?, ?, ?, ?, ?)",
        run.header.id, ref.stage, ref.test, stage.header.group, test.id);
  }
  const HistoryKey key = history_key(run, stage, test);
  const bool keeps_key = gives_reusable_passes(run.header) || needs_attention(result.outcome);
  database.run(
      "UPDATE attempts SET result = ?, reason = ?, stage = ?, device = ?, gpus = ?, history_stage = ?, "
      "history_gpu = ?, waived = ?, reuse_key = nullif(?, ''), reused_from = ?, altered_cases = ? "
      "WHERE id = (SELECT max(id) FROM attempts WHERE run = ? AND stage_index = ? AND test_index = ?)",
      to_string(result.outcome), result.reason, stage.header.name, run.gpu_of(stage, test), stage.header.gpus,
      key.stage, key.gpu, json_or_null(waived_parts(test)), keeps_key ? result.key : "", result.reused_from,
      has_altered_cases(run.header, test), run.header.id, ref.stage, ref.test);
  index_cases(database, run, ref);
}

void write_ending(Database& database, const RunRecord& run) {
  database.run(
      "UPDATE runs SET verdict = ?, duration_s = ?, series = ?, is_clean = ?, sources_changed = ?, "
      "is_repeated = ? WHERE id = ?",
      to_string(run.end.verdict), run.end.duration.count(), run.header.series, run.is_clean(),
      run.end.sources_changed, run.header.repeat > 0, run.header.id);
}

// Removes a test's stats from the row that holds them, and returns them.
TestStats take_stats(Database& database, const std::string& stage_group, const std::string& test) {
  TestStats stats;
  std::optional<std::int64_t> id;
  if (Query row = database.query("SELECT id, estimate_s, failed_last FROM attempts "
                                 "WHERE stage_group = ? AND test = ? AND failed_last IS NOT NULL",
                                 stage_group, test);
      row.next()) {
    id = row.integer(0);
    stats = {row.seconds(1), row.boolean(2)};
  }
  if (id) {
    database.run("DELETE FROM attempts WHERE id = ? AND run IS NULL", id);
    database.run("UPDATE attempts SET estimate_s = NULL, failed_last = NULL WHERE id = ?", id);
  }
  return stats;
}

}  // namespace

void update_test_stats(Database& database, const RunRecord& run, TestRef test) {
  const TestRecord& record = run.test(test);
  if (!changes_stats(record) || !is_typical(run.header, record)) {
    return;
  }
  const TestStats stats =
      updated_stats(take_stats(database, run.stages[test.stage].header.group, record.id), record);
  database.run(
      "UPDATE attempts SET estimate_s = ?, failed_last = ? "
      "WHERE id = (SELECT max(id) FROM attempts WHERE run = ? AND stage_index = ? AND test_index = ?)",
      stats.estimate ? std::optional(stats.estimate->count()) : std::nullopt, stats.failed_last,
      run.header.id, test.stage, test.test);
}

void index_event(Database& database, const RunRecord& run, const Event& event) {
  if (const auto* ended = std::get_if<AttemptFinished>(&event)) {
    insert_attempt(database, run, ended->test, ended->attempt);
  } else if (const auto* finished = std::get_if<TestFinished>(&event)) {
    if (!run.test(finished->test).parts.empty()) {
      // History counts attempts at the whole entry, which are known only now.
      database.run("DELETE FROM attempts WHERE run = ? AND stage_index = ? AND test_index = ?", run.header.id,
                   finished->test.stage, finished->test.test);
      insert_attempts(database, run, finished->test);
    }
    write_result(database, run, finished->test);
    update_test_stats(database, run, finished->test);
  } else if (std::holds_alternative<RunFinished>(event)) {
    write_ending(database, run);
    database.run("UPDATE runs SET end_order = (SELECT max(end_order) + 1 FROM runs) WHERE id = ?",
                 run.header.id);
  }
}

void index_whole_run(Database& database, const RunRecord& run) {
  for_each_test(run, [&](TestRef ref) {
    insert_attempts(database, run, ref);
    if (run.test(ref).finished) {
      write_result(database, run, ref);
    }
  });
  if (run.end.verdict != Verdict::running) {
    write_ending(database, run);
  }
}

// These rows hold no stats, because closing a run gives its unfinished tests no result that counts for them.
void reindex_unfinished_tests(Database& database, const RunRecord& run) {
  for_each_test(run, [&](TestRef ref) {
    if (!run.test(ref).finished) {
      database.run("DELETE FROM attempts WHERE run = ? AND stage_index = ? AND test_index = ?", run.header.id,
                   ref.stage, ref.test);
      delete_cases(database, run.header.id, ref);
      insert_attempts(database, run, ref);
    }
  });
}

void delete_attempts(Database& database, RunId run) {
  database.run(
      "REPLACE INTO attempts (id, stage_group, test, estimate_s, failed_last) "
      "SELECT id, stage_group, test, estimate_s, failed_last FROM attempts WHERE run = ? AND failed_last IS "
      "NOT NULL",
      run);
  database.run("DELETE FROM attempts WHERE run = ?", run);
}

}  // namespace proctor
