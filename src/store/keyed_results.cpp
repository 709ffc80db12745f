#include <algorithm>

#include "store/event_table.hpp"
#include "store/queries.hpp"

namespace proctor {

std::vector<KeyedResult> select_results_with_key(Database& database, const std::string& reuse_key) {
  std::vector<KeyedResult> results;
  for (Query row =
           database.query("SELECT run, stage_index, test_index FROM results JOIN runs ON runs.id = run "
                          "WHERE reuse_key = ? ORDER BY end_order DESC",
                          reuse_key);
       row.next();) {
    const RunRecord run = replay_run(database, row.integer(0)).value();
    const TestRef ref{static_cast<size_t>(row.integer(1)), static_cast<size_t>(row.integer(2))};
    const TestRecord& test = run.test(ref);
    bool shared_failure = false;
    for (const StageRecord& stage : run.stages) {
      for (const TestRecord& other : stage.tests) {
        shared_failure = shared_failure || (stage.header.group == run.stages[ref.stage].header.group &&
                                            std::ranges::any_of(other.attempts, &Attempt::shared_failure));
      }
    }
    results.push_back({run.header.id, test.result.outcome, test.result.reused_from,
                       std::ranges::any_of(test.attempts, is_failure, &Attempt::outcome),
                       run.end.sources_changed, shared_failure, run.end.abandoned, run.header.stamps});
  }
  return results;
}

}  // namespace proctor
