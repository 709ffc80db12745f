#pragma once

// What one execution of a GoogleTest or Catch2 binary says about its tests.

#include <string>
#include <vector>

#include "process/process.hpp"
#include "record/attempt_report.hpp"

namespace proctor {

struct BinaryReport {
  // The tests that ended, with their names as ids. A failure has a reason only if its output gives none.
  std::vector<CaseReport> cases;
  bool complete = false;   // true if the framework reached its end
  std::string unfinished;  // the test that began and did not end, if the report names it
  std::string problem;     // a failure that belongs to no test, such as a leak that is found at exit
  std::string log_text;    // what the framework wrote to its report instead of to the output
};

// Joins the reports of the ranks that one launcher started, whatever their order. A test fails if it fails on
// any rank. Otherwise it has a result only if it has one on every rank, and then one pass outweighs skips.
BinaryReport merge_rank_reports(const std::vector<BinaryReport>& ranks);

// Describes an exit status that the results of the tests do not account for.
std::string unexplained_exit(ExitStatus status);

}  // namespace proctor
