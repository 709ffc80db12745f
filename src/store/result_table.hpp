#pragma once

// Writes the tables that are derived from a run's events. schema.cpp describes their columns. Call these
// functions inside a transaction. They throw DatabaseError.

#include "record/record.hpp"
#include "store/database.hpp"

namespace proctor {

// Writes what the event adds to the tables. `run` must already include the event. Until a run ends, only the
// test stats change, which keeps the commit after each test small.
void index_event(Database& database, const RunRecord& run, const Event& event);

// Writes the results of a run that has ended, and the columns of `runs` that are known only then. The test
// stats and the order of the runs' ends stay as they are.
void index_ended_run(Database& database, const RunRecord& run);
void delete_results(Database& database, RunId run);

// Adds a finished test to the stats of that test.
void update_test_stats(Database& database, const RunRecord& run, TestRef test);

// Calls `visit` with the position of each test of the run.
void for_each_test(const RunRecord& run, const auto& visit) {
  for (size_t stage = 0; stage < run.stages.size(); ++stage) {
    for (size_t test = 0; test < run.stages[stage].tests.size(); ++test) {
      visit(TestRef{stage, test});
    }
  }
}

}  // namespace proctor
