#include "store/results.hpp"

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "record/attempt_fields.hpp"
#include "store/observations.hpp"

namespace proctor {
namespace {

// Of the last attempt that passed as a whole. A pytest entry counts its cases alone, since whether it
// also paid for starting the interpreter was chance.
std::optional<double> measured_seconds(const TestRecord& test) {
  if (test.result.outcome == Outcome::flaky && test.attempts.front().cases.size() > 1) {
    return std::nullopt;
  }
  const auto passed = std::find_if(test.attempts.rbegin(), test.attempts.rend(),
                                   [](const Attempt& attempt) { return attempt.outcome == Outcome::passed; });
  if (passed == test.attempts.rend()) {
    return std::nullopt;
  }
  Seconds in_cases{};
  for (const CaseResult& result : passed->cases) {
    in_cases += result.duration;
  }
  return (passed->cases.empty() ? passed->duration : in_cases).count();
}

void index_test(Database& database, const RunRecord& run, const StageRecord& stage, const TestRecord& test,
                bool in_doubt) {
  const TestResult& result = test.result;
  const Attempt* attempt = test.representative_attempt();
  const bool has_metrics = attempt != nullptr && !attempt->metrics.empty();
  const bool failed = std::ranges::any_of(test.attempts, is_failure, &Attempt::outcome);
  // A pass in doubt proves nothing, but a failure still counts against earlier passes.
  const bool keyed = !result.key.empty() && (failed || !in_doubt);
  database.run("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run.header.id,
               stage.header.name, run.gpu_of(stage, test), test.id, to_string(result.outcome),
               test.duration().count(), static_cast<std::int64_t>(test.attempts.size()), result.reason,
               has_metrics ? std::optional(dump(to_json_value(attempt->metrics))) : std::nullopt,
               keyed ? std::optional(result.key) : std::nullopt, result.reused_from);
  if (attempt != nullptr && !is_missing(result.outcome)) {
    // The newest measurement weighs as much as all before it.
    database.run(
        "INSERT INTO habits VALUES (?1, ?2, ?3, ?4) ON CONFLICT (stage_group, test) DO UPDATE SET "
        "estimate_s = coalesce((estimate_s + ?3) / 2, ?3, estimate_s), failed_last = ?4",
        stage.header.group, test.id, measured_seconds(test),
        is_failure(result.outcome) || result.outcome == Outcome::flaky ? 1 : 0);
  }
}

// From the columns of `runs`, which come first in the row.
RunSummary run_of(const Query& row) {
  return {.id = row.integer(0),
          .started = WallTime(WallTime::duration(row.integer(1))),
          .commit = row.text(2),
          .dirty = row.integer(3) != 0,
          .full = row.integer(4) != 0,
          .verdict = parse_verdict(row.text(5)).value_or(Verdict::incomplete),
          .duration = row.is_null(6) ? std::nullopt : std::optional(Seconds(row.real(6)))};
}

Outcome outcome_of(const Query& row, int column) {
  return parse_outcome(row.text(column)).value_or(Outcome::not_run);
}

}  // namespace

void index_results(Database& database, const RunRecord& run) {
  database.run("UPDATE runs SET verdict = ?, duration_s = ? WHERE id = ?", to_string(run.end.verdict),
               run.end.duration.count(), run.header.id);
  for (const auto& [outcome, count] : run.tally()) {
    database.run("INSERT INTO tallies VALUES (?, ?, ?)", run.header.id, to_string(outcome),
                 static_cast<std::int64_t>(count));
  }
  std::set<std::string> tainted;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (std::ranges::any_of(test.attempts, &Attempt::shared_failure)) {
        tainted.insert(stage.header.group);
      }
    }
  }
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      index_test(database, run, stage, test, run.end.sources_changed || tainted.contains(stage.header.group));
    }
  }
  index_observations(database, run);
}

void forget_results(Database& database, RunId run) {
  database.run("DELETE FROM observations WHERE run = ?", run);
  database.run("DELETE FROM tallies WHERE run = ?", run);
  database.run("DELETE FROM results WHERE run = ?", run);
}

std::vector<RunSummary> select_runs(Database& database, size_t most) {
  std::vector<RunSummary> runs;
  for (Query row =
           database.query("SELECT id, started_ms, commit_id, dirty, is_full, verdict, duration_s FROM runs "
                          "ORDER BY id DESC LIMIT ?",
                          static_cast<std::int64_t>(most));
       row.next();) {
    RunSummary& run = runs.emplace_back(run_of(row));
    for (Query count = database.query("SELECT outcome, count FROM tallies WHERE run = ?", run.id);
         count.next();) {
      run.tally[outcome_of(count, 0)] += static_cast<size_t>(count.integer(1));
    }
  }
  return runs;
}

std::vector<std::string> select_test_names(Database& database) {
  std::vector<std::string> names;
  for (Query row = database.query("SELECT DISTINCT test FROM results ORDER BY test"); row.next();) {
    names.push_back(row.text(0));
  }
  return names;
}

std::vector<PastResult> select_history(Database& database, const std::string& test, size_t most) {
  std::vector<PastResult> history;
  for (Query row = database.query(
           "SELECT id, started_ms, commit_id, dirty, is_full, verdict, runs.duration_s, stage, gpu, outcome, "
           "results.duration_s, attempts, reason, metrics FROM results JOIN runs ON runs.id = results.run "
           "WHERE test = ? ORDER BY run DESC, results.rowid LIMIT ?",
           test, static_cast<std::int64_t>(most));
       row.next();) {
    PastResult& result = history.emplace_back(PastResult{run_of(row), row.text(7), row.text(8), test,
                                                         outcome_of(row, 9), Seconds(row.real(10)),
                                                         static_cast<size_t>(row.integer(11)), row.text(12)});
    if (!row.is_null(13)) {
      from_json_value(Json::parse(row.text(13)), result.metrics);
    }
  }
  return history;
}

StatsByStage select_habits(Database& database) {
  StatsByStage test_stats;
  for (Query row = database.query("SELECT stage_group, test, estimate_s, failed_last FROM habits");
       row.next();) {
    test_stats[row.text(0)][row.text(1)] = {
        row.is_null(2) ? std::nullopt : std::optional(Seconds(row.real(2))), row.integer(3) != 0};
  }
  return test_stats;
}

std::optional<RunId> select_proof(Database& database, const std::string& key, std::optional<RunId> within,
                                  const std::string& stamps) {
  // Newest first, back to the last result that was not a pass.
  for (Query row = database.query("SELECT run, outcome, reused_from, abandoned_after IS NULL OR stamps = ? "
                                  "FROM results JOIN runs ON runs.id = run "
                                  "WHERE key = ? ORDER BY results.rowid DESC",
                                  stamps, key);
       row.next();) {
    const Outcome outcome = outcome_of(row, 1);
    if (outcome == Outcome::passed && row.integer(3) != 0 &&
        within.value_or(row.integer(0)) == row.integer(0)) {
      return row.integer(0);
    }
    if (outcome == Outcome::reused && within == row.integer(0)) {
      within = row.integer(2);
    } else if (outcome != Outcome::passed && outcome != Outcome::reused && !is_missing(outcome)) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
