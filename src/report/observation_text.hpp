#pragma once

// What reports say about observed inputs: how far a change reaches, and what the audit has found.

#include <string>
#include <vector>

#include "evidence/reach_counts.hpp"
#include "record/record.hpp"

namespace proctor {

// Returns sentences such as "The change reaches 2 of 40 observed tests." It is empty if no stage is observed.
std::string describe_reach(const ReachCounts& counts);

size_t count_reused_parts(const TestRecord& test);
// Leaves out the entries that were reused as a whole.
size_t count_reused_parts(const RunRecord& run);
// Returns words such as "3 files of split entries".
std::string describe_reused_files(size_t count);

// A failure of this run that reuse would have called a pass.
struct MissedFailure {
  std::string stage;
  std::string test;
  RunId passed_in = 0;
  std::vector<std::string> failed_files;  // of a split entry
};

std::vector<MissedFailure> missed_failures(const RunRecord& run);
// Names the test and the commit. `quote` marks up the names, which come from the project.
std::string describe_miss(const RunRecord& run, const MissedFailure& miss,
                          std::string (*quote)(const std::string&) = nullptr);

}  // namespace proctor
