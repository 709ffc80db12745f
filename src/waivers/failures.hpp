#pragma once

// Turns the failures of a run into waivers that cover only where each test failed.

#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// A test or a case that failed or timed out, according to a run's record or a JUnit file.
struct ReportedFailure {
  std::string test;
  // The remaining names are empty if the report does not give them.
  std::string entry;
  std::string stage;
  std::string gpu;    // the stage's GPU type in that run
  std::string model;  // the type of the device that the test got
  std::string error;  // the lines that say what went wrong
  std::string output;
};

// Returns a waiver, with only its scope and test, for each failure. The scope is the hardware on which the
// test failed, or the stage if that hardware has other stages with the test. `hardware` holds the scopes that
// the user gave. They stand for a failure's stage if it is unknown, and otherwise leave out the failures
// elsewhere.
std::vector<Waiver> waivers_for_failures(const TestIndex& index, const std::vector<ReportedFailure>& failures,
                                         const std::vector<std::string>& hardware, Diagnostics& diagnostics);

}  // namespace proctor
