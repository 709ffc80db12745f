#include "store/lineage_table.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/branch_results.hpp"
#include "base/json.hpp"
#include "store/event_table.hpp"
#include "store/queries.hpp"

namespace proctor {
namespace {

constexpr int k_kept_lineages = 100;
// Beyond this distance from the change, only the commits that have a run are stored.
constexpr size_t k_near_commits = 100;

FailuresAnalysed labels_of(const RunRecord& run) {
  FailuresAnalysed labels{.target = run.target, .groups = run.error_groups};
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (test.analysis) {
        labels.failures.push_back(*test.analysis);
      }
    }
  }
  return labels;
}

// Of the runs that started later, only those of the branch count.
FailuresAnalysed label_again(Database& database, const RunRecord& run) {
  const TargetBranch target = select_lineage(database, run.header.id);
  const auto lookup = [&](const HistoryKey& key) {
    auto history = select_observations(database, key, 0);
    std::erase_if(history, [&](const Observation& seen) {
      return seen.run == run.header.id ||
             (seen.started > run.header.started && !is_branch_result(seen, target));
    });
    return history;
  };
  return analyse_failures(run, run.end.sources_changed, target, lookup,
                          select_open_runs(database, run.header));
}

}  // namespace

void insert_lineage(Database& database, RunId run, const TargetBranch& target) {
  if (target.commits.empty()) {
    return;
  }
  std::unordered_set<std::string> tested;
  for (Query row = database.query("SELECT commit_id, base FROM runs"); row.next();) {
    tested.insert({row.text(0), row.text(1)});
  }
  Json commits = Json::array();
  for (const auto& [id, commit] : target.commits) {
    if (tested.contains(id) || (commit.age + k_near_commits >= target.fork_age &&
                                commit.age <= target.fork_age + target.merged + k_near_commits)) {
      commits.push_back(Json::array({id, commit.age, commit.in_change}));
    }
  }
  database.run("REPLACE INTO lineages VALUES (?, 0, ?)", run,
               dump({{"name", target.name},
                     {"fork_age", target.fork_age},
                     {"merged", target.merged},
                     {"commits", std::move(commits)}}));
}

TargetBranch select_lineage(Database& database, RunId run) {
  Query row = database.query("SELECT body FROM lineages WHERE run = ?", run);
  if (!row.next()) {
    return {};
  }
  const Json body = Json::parse(row.text(0));
  TargetBranch target{.name = body.at("name").get<std::string>(),
                      .fork_age = body.at("fork_age").get<size_t>(),
                      .merged = body.at("merged").get<size_t>()};
  for (const Json& commit : body.at("commits")) {
    target.commits[commit.at(0).get<std::string>()] = {commit.at(1).get<size_t>(), commit.at(2).get<bool>()};
  }
  return target;
}

void close_lineage(Database& database, const RunRecord& run) {
  const RunHeader& header = run.header;
  // A later run changes a label only with the first result of the test on its commit. So the labels of old
  // runs stay as they were when a commit is run again.
  database.run(R"sql(
UPDATE lineages SET is_stale = 1 WHERE run IN (
  SELECT run FROM lineages CROSS JOIN runs AS labelled ON labelled.id = run CROSS JOIN runs AS ended
  WHERE ended.id = ?1 AND ended.commit_id NOT IN ('', labelled.commit_id) AND instr(body, ended.commit_id)
    AND (labelled.verdict = 'running' OR ended.started_ms <= labelled.started_ms + labelled.duration_s * 1000
      OR ended.result_of IS NOT NULL AND EXISTS (
        SELECT 1 FROM results AS failure INDEXED BY failed_results
        WHERE failure.run = labelled.id AND failure.failures > 0 AND ?1 = (
          SELECT run FROM results CROSS JOIN runs AS same ON same.id = run
          WHERE test = failure.test AND history_stage = failure.history_stage
            AND history_gpu = failure.history_gpu AND tested
            AND run IN (SELECT id FROM runs WHERE commit_id = ?2
              AND result_of = (SELECT result_of FROM runs WHERE id = ?1))
          ORDER BY same.end_order LIMIT 1))))
)sql",
               header.id, header.commit);
  // An abandoned run may be resumed.
  if (labels_of(run).failures.empty() && !run.end.abandoned) {
    database.run("DELETE FROM lineages WHERE run = ?", header.id);
    return;
  }
  database.run(
      "DELETE FROM lineages WHERE run IN (SELECT run FROM lineages CROSS JOIN runs ON id = run "
      "WHERE verdict <> 'running' ORDER BY end_order DESC LIMIT -1 OFFSET ?)",
      k_kept_lineages);
}

OpenRuns select_open_runs(Database& database, const RunHeader& beside) {
  OpenRuns open;
  for (Query row = database.query("SELECT commit_id, id FROM runs WHERE verdict = 'running' AND NOT dirty "
                                  "AND id <> ?1 AND branch = ?2 AND (?2 = '' OR series = ?2)",
                                  beside.id, beside.branch);
       row.next();) {
    open.emplace(row.text(0), row.integer(1));
  }
  return open;
}

std::vector<Relabelled> relabel_marked_runs(Database& database, const std::function<Event(Event)>& mask) {
  std::vector<Relabelled> relabelled;
  for (const RunId id : database.integers("SELECT run FROM lineages CROSS JOIN runs ON id = run "
                                          "WHERE is_stale AND verdict <> 'running'")) {
    database.transaction([&] {
      database.run("UPDATE lineages SET is_stale = 0 WHERE run = ? AND is_stale", id);
      const auto run = database.changed_rows() > 0 ? replay_run_if_readable(database, id) : std::nullopt;
      if (!run || run->end.abandoned || run->end.verdict == Verdict::running) {
        return;
      }
      const Event labels = mask(label_again(database, *run));
      if (RunRecord after = *run; encode(labels) != encode(labels_of(*run)) && after.apply(labels)) {
        insert_events(database, id, {labels});
        pack_events(database, id);
        relabelled.push_back({*run, std::move(after)});
      }
    });
  }
  return relabelled;
}

}  // namespace proctor
