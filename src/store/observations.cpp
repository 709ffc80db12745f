#include "store/observations.hpp"

#include "base/json.hpp"

namespace proctor {

void index_observations(Database& database, const RunRecord& run) {
  database.run("UPDATE runs SET series = ?, is_clean = ?, is_observed = 1 WHERE id = ?", run.header.series,
               run.is_clean() ? 1 : 0, run.header.id);
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (const auto seen = observe(run, stage, test)) {
        const HistoryKey subject = history_key(run, stage, test);
        database.run("INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", seen->run,
                     subject.test, subject.stage, subject.gpu, seen->failed ? 1 : 0,
                     static_cast<std::int64_t>(seen->passes), static_cast<std::int64_t>(seen->failures),
                     seen->failing_time.count(), seen->gpus,
                     seen->error ? std::optional(dump(to_json_value(*seen->error))) : std::nullopt,
                     seen->waived.empty() ? std::nullopt : std::optional(dump(to_json_value(seen->waived))),
                     seen->tested ? 1 : 0);
      }
    }
  }
}

std::vector<Observation> select_observations(Database& database, const HistoryKey& subject) {
  std::vector<Observation> history;
  for (Query row = database.query(
           "SELECT run, started_ms, series, commit_id, is_clean, failed, passes, failures, failing_s, gpus, "
           "error, waived, tested FROM observations JOIN runs ON runs.id = run "
           "WHERE test = ? AND stage_group = ? AND gpu = ?",
           subject.test, subject.stage, subject.gpu);
       row.next();) {
    Observation& seen =
        history.emplace_back(Observation{.run = row.integer(0),
                                         .started = WallTime(WallTime::duration(row.integer(1))),
                                         .series = row.text(2),
                                         .commit = row.text(3),
                                         .clean = row.integer(4) != 0,
                                         .failed = row.integer(5) != 0,
                                         .passes = static_cast<size_t>(row.integer(6)),
                                         .failures = static_cast<size_t>(row.integer(7)),
                                         .failing_time = Seconds(row.real(8)),
                                         .gpus = static_cast<int>(row.integer(9)),
                                         .tested = row.integer(12) != 0});
    if (!row.is_null(10)) {
      from_json_value(Json::parse(row.text(10)), seen.error);
    }
    if (!row.is_null(11)) {
      from_json_value(Json::parse(row.text(11)), seen.waived);
    }
  }
  return history;
}

std::vector<HistoryKey> select_failed_subjects(Database& database) {
  std::vector<HistoryKey> subjects;
  for (Query row =
           database.query("SELECT DISTINCT test, stage_group, gpu FROM observations WHERE failures > 0");
       row.next();) {
    subjects.push_back({row.text(0), row.text(1), row.text(2)});
  }
  return subjects;
}

}  // namespace proctor
