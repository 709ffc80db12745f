#include "store/result_table.hpp"

#include <map>

#include "analysis/observation.hpp"
#include "analysis/test_stats.hpp"
#include "base/json.hpp"
#include "record/altered_runs.hpp"
#include "record/attempt_fields.hpp"
#include "store/branch_tables.hpp"
#include "store/case_table.hpp"
#include "store/lineage_table.hpp"
#include "store/name_table.hpp"

namespace proctor {
namespace {

template <typename T>
std::optional<std::string> json_or_null(const std::vector<T>& items) {
  return items.empty() ? std::nullopt : std::optional(dump(to_json_value(items)));
}

// Those of the last attempt that failed, or of the last one if none failed.
std::vector<Metric> shown_metrics(const std::vector<Attempt>& attempts) {
  const Attempt* shown = nullptr;
  for (const Attempt& attempt : attempts) {
    if (shown == nullptr || is_failure(attempt.outcome) || !is_failure(shown->outcome)) {
      shown = &attempt;
    }
  }
  return shown == nullptr ? std::vector<Metric>{} : shown->metrics;
}

class ResultWriter {
 public:
  ResultWriter(Database& database, const RunRecord& run) : m_database(database), m_run(run) {}

  void write(TestRef ref) {
    const StageRecord& stage = m_run.stages[ref.stage];
    const TestRecord& test = m_run.test(ref);
    const HistoryKey key = history_key(m_run, stage, test);
    const Observation seen = observe(m_run, stage, test).value_or(Observation{.tested = false});
    const std::vector<Attempt> attempts = test.whole_attempts();
    m_database.run(
        "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 'passed'), nullif(?, ''), ?, ?, ?, "
        "?, ?, ?, ?, ?, ?, ?, ?)",
        m_run.header.id, ref.stage, ref.test, intern_name(m_database, test.id),
        shared_name(stage.header.name), shared_name(m_run.gpu_of(stage, test)), shared_name(key.stage),
        shared_name(key.gpu), stage.header.gpus, to_string(test.result.outcome), test.result.reason,
        attempts.size(), test.duration().count(), json_or_null(shown_metrics(attempts)),
        has_altered_cases(m_run.header, test), seen.tested, seen.failed, seen.passes, seen.failures,
        seen.failing_time.count(),
        seen.error ? std::optional(dump(to_json_value(*seen.error))) : std::nullopt,
        json_or_null(seen.waived));
    index_cases(m_database, m_run, ref);
  }

 private:
  // For the names that many tests of a run have in common.
  NameId shared_name(const std::string& name) {
    const auto [known, is_new] = m_names.try_emplace(name);
    if (is_new) {
      known->second = intern_name(m_database, name);
    }
    return known->second;
  }

  Database& m_database;
  const RunRecord& m_run;
  std::map<std::string, NameId> m_names;
};

}  // namespace

void update_test_stats(Database& database, const RunRecord& run, TestRef test) {
  const TestRecord& record = run.test(test);
  if (!changes_stats(record) || !is_typical(run.header, record)) {
    return;
  }
  const std::string& group = run.stages[test.stage].header.group;
  TestStats stats;
  if (Query row =
          database.query("SELECT estimate_s, failed_last FROM test_stats WHERE stage_group = ? AND test = ?",
                         group, record.id);
      row.next()) {
    stats = {row.seconds(0), row.boolean(1)};
  }
  stats = updated_stats(stats, record);
  database.run("REPLACE INTO test_stats VALUES (?, ?, ?, ?)", group, record.id,
               stats.estimate ? std::optional(stats.estimate->count()) : std::nullopt, stats.failed_last);
}

void index_event(Database& database, const RunRecord& run, const Event& event) {
  if (const auto* finished = std::get_if<TestFinished>(&event)) {
    update_test_stats(database, run, finished->test);
  } else if (std::holds_alternative<RunFinished>(event)) {
    index_ended_run(database, run);
    database.run("UPDATE runs SET end_order = (SELECT max(end_order) + 1 FROM runs) WHERE id = ?",
                 run.header.id);
    add_branch_result(database, run, select_lineage(database, run.header.id));
    close_lineage(database, run);
  }
}

void index_ended_run(Database& database, const RunRecord& run) {
  ResultWriter writer(database, run);
  for_each_test(run, [&](TestRef ref) {
    if (run.test(ref).finished) {
      writer.write(ref);
    }
  });
  database.run(
      "UPDATE runs SET verdict = ?, duration_s = ?, series = ?, is_clean = ?, sources_changed = ?, "
      "is_repeated = ? WHERE id = ?",
      to_string(run.end.verdict), run.end.duration.count(), run.header.series, run.is_clean(),
      run.end.sources_changed, run.header.repeat > 0, run.header.id);
}

void delete_results(Database& database, RunId run) {
  database.run("DELETE FROM results WHERE run = ?", run);
  database.run("DELETE FROM case_results WHERE run = ?", run);
  database.run("DELETE FROM latest_results WHERE run = ?", run);
  database.run("DELETE FROM measured_passes WHERE run = ?", run);
}

}  // namespace proctor
