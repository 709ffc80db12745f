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

// Returns a text such as "Counting each case: 7 passed, 1 failed". It is empty if no entry has cases.
std::string describe_case_counts(const RunRecord& run);

}  // namespace proctor
