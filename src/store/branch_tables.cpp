#include "store/branch_tables.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "record/attempt_fields.hpp"
#include "store/caught.hpp"
#include "store/schema.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

// For each test, stage, device and branch. This leaves room for the passes of old commits that run again.
constexpr int k_kept_passes = 100;
constexpr int k_adopted_runs = 20;

// A waiver or a skip replaces a result too, or each old waiver would keep a run. A full run also replaces the
// results of the tests that its stages no longer have.
void replace_latest_results(Database& database, RunId old_run, RunId run) {
  database.run(R"sql(
DELETE FROM latest_results AS old WHERE run = ?1 AND coalesce(
  (SELECT max(coalesce(outcome, '') NOT IN ('not_run', 'cancelled') AND NOT altered_cases) FROM results
    WHERE test = old.test AND run = ?2 AND history_stage = old.history_stage AND history_gpu = old.history_gpu),
  (SELECT is_full FROM runs WHERE id = ?2)
    AND history_stage IN (SELECT history_stage FROM results WHERE run = ?2)
    AND NOT EXISTS (SELECT 1 FROM results WHERE test = old.test AND run = ?2
      AND history_stage = old.history_stage))
)sql",
               old_run, run);
}

// On a cluster, the device of a stage without a GPU type is not known.
void add_measured_passes(Database& database, RunId run, const std::string& branch, bool is_remote) {
  database.run(R"sql(
INSERT INTO measured_passes
SELECT test, history_stage, device, ?2, run, gpus, commit_id, metrics FROM results CROSS JOIN runs ON id = run
WHERE run = ?1 AND outcome IS NULL AND metrics IS NOT NULL AND NOT altered_cases
  AND NOT (?3 AND device IN (SELECT id FROM names WHERE name IN (?4, ?5)))
)sql",
               run, branch, is_remote, std::string_view(k_any_gpu), std::string_view(k_all_gpus));
  for (Query row = database.query(
           "SELECT test, history_stage, device FROM results WHERE run = ? AND metrics IS NOT NULL", run);
       row.next();) {
    database.run(
        "DELETE FROM measured_passes WHERE rowid IN (SELECT rowid FROM measured_passes WHERE test = ? AND "
        "history_stage = ? AND device = ? AND branch = ? ORDER BY run DESC LIMIT -1 OFFSET ?)",
        row.integer(0), row.integer(1), row.integer(2), branch, k_kept_passes);
  }
}

// `replaces` gets the commit and the start of an earlier run of the branch.
void add_latest_results(Database& database, RunId run, const std::string& branch,
                        const std::function<bool(const std::string&, WallTime)>& replaces) {
  database.run("UPDATE runs SET result_of = ? WHERE id = ?", branch, run);
  if (branch.empty()) {
    return;
  }
  std::vector<RunId> replaced;
  for (Query row = database.query("SELECT id, commit_id, started_ms FROM runs WHERE result_of = ? AND "
                                  "EXISTS (SELECT 1 FROM latest_results WHERE run = id)",
                                  branch);
       row.next();) {
    if (replaces(row.text(1), WallTime(WallTime::duration(row.integer(2))))) {
      replaced.push_back(row.integer(0));
    }
  }
  std::ranges::for_each(replaced, [&](RunId old_run) { replace_latest_results(database, old_run, run); });
  database.run(
      "INSERT OR IGNORE INTO latest_results SELECT run, test, history_stage, history_gpu FROM results "
      "WHERE run = ? AND tested AND NOT altered_cases",
      run);
}

std::vector<MeasuredPass> select_measured_passes(Database& database,
                                                 const std::function<bool(const std::string&)>& wants_test) {
  std::vector<MeasuredPass> passes;
  for (Query test = database.query(
           "SELECT id, name FROM names WHERE id IN (SELECT DISTINCT test FROM measured_passes)");
       test.next();) {
    const std::string name = test.text(1);
    if (!wants_test(name)) {
      continue;
    }
    for (Query row = database.query("SELECT (SELECT name FROM names WHERE id = history_stage), gpus, "
                                    "(SELECT name FROM names WHERE id = device), branch, commit_id, run, "
                                    "metrics FROM measured_passes WHERE test = ?",
                                    test.integer(0));
         row.next();) {
      MeasuredPass& pass =
          passes.emplace_back(MeasuredPass{{row.text(0), name, static_cast<int>(row.integer(1))},
                                           row.text(2),
                                           row.text(3),
                                           row.text(4),
                                           row.integer(5)});
      try {
        from_json_value(Json::parse(row.text(6)), pass.metrics);
      } catch (const std::exception&) {
        throw DatabaseError(damaged_store("the metrics of a pass are unreadable"));
      }
    }
  }
  return passes;
}

}  // namespace

void add_branch_result(Database& database, const RunRecord& run, const TargetBranch& target) {
  const RunHeader& header = run.header;
  if (!is_branch_result({.series = header.series,
                         .branch = header.branch,
                         .commit = header.commit,
                         .clean = run.is_clean()},
                        target)) {
    return;
  }
  const std::string branch = header.branch.empty() ? branch_name(target) : header.branch;
  // A local checkout knows the branch's tip, though a shallow one knows no ancestor. The server's checkout
  // ends at its commit, so there a commit that it lacks may be a later one.
  const bool is_at_tip = header.branch.empty() && target.fork_age == 0;
  add_latest_results(database, header.id, branch, [&](const std::string& commit, WallTime started) {
    return is_in_change(commit, target) || (is_at_tip && started <= header.started);
  });
  add_measured_passes(database, header.id, branch, header.executor.remote);
}

void adopt_branch_results(Database& database) {
  std::vector<std::pair<RunId, std::string>> runs;
  for (Query row = database.query(R"sql(
SELECT id, series FROM (
  SELECT id, series, row_number() OVER (PARTITION BY series ORDER BY id DESC) AS place FROM runs
  WHERE is_clean AND (series IN ('main', 'master', 'trunk') OR series GLOB 'release/*'))
WHERE place <= ? ORDER BY id
)sql",
                                  k_adopted_runs);
       row.next();) {
    runs.emplace_back(row.integer(0), row.text(1));
  }
  for (const auto& [run, branch] : runs) {
    add_latest_results(database, run, branch, [](const std::string&, WallTime) { return true; });
    add_measured_passes(database, run, branch, true);
  }
}

std::vector<RunId> take_latest_runs(Database& database, std::vector<RunId>& runs) {
  const auto latest = std::ranges::stable_partition(runs, [&](RunId run) {
    return !database.query("SELECT 1 FROM latest_results WHERE run = ?", run).next();
  });
  std::vector<RunId> taken(latest.begin(), latest.end());
  runs.erase(latest.begin(), latest.end());
  return taken;
}

Result<std::vector<MeasuredPass>> read_measured_passes(
    const std::string& folder, const std::function<bool(const std::string&)>& wants_test) {
  return caught([&] {
    std::vector<MeasuredPass> passes;
    if (Store::exists(folder)) {
      Database::read_only(folder + "/" + k_database_file, [&](Database& database) {
        if (has_observation_tables(database)) {
          passes = select_measured_passes(database, wants_test);
        }
      });
    }
    return passes;
  });
}

}  // namespace proctor
