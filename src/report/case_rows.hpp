#pragma once

// A run's results with each entry replaced by its cases. JUnit lists these, and the other reports count them.

#include <string>
#include <vector>

#include "record/record.hpp"

namespace proctor {

struct CaseRow {
  const TestRecord* test = nullptr;  // null for the row of a stage
  bool is_inner = false;             // true for a case inside an entry
  // If it needs attention, its `output` is its own, or the attempt's tail when that can belong to no other.
  CaseResult result;
};

std::vector<CaseRow> case_rows(const RunRecord& run, const StageRecord& stage);

// Counts the rows by their outcome. Every report takes its counts from here.
Tally totals(const RunRecord& run, const StageRecord& stage);
Tally totals(const RunRecord& run);

}  // namespace proctor
