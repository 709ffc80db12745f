#pragma once

// Writes the `attempts` table, and the columns of `runs` that are known only when a run ends. schema.cpp
// describes the columns. Call these functions inside a transaction. They throw DatabaseError.

#include "record/record.hpp"
#include "store/database.hpp"

namespace proctor {

// Writes what the event adds to the tables. `run` must already include the event.
void index_event(Database& database, const RunRecord& run, const Event& event);

// Writes all rows of a run that has none yet. The test stats and the order of the runs' ends stay as they
// are.
void index_whole_run(Database& database, const RunRecord& run);

// Removes the rows that closing an abandoned run added. `run` is the record without the closing events.
void reindex_unfinished_tests(Database& database, const RunRecord& run);

// Deletes a run's rows, but keeps the test stats that they hold.
void delete_attempts(Database& database, RunId run);

// Adds a finished test to the stats of that test. It must have its row already.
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
