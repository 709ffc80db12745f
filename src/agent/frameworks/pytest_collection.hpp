#pragma once

// Works out what one entry holds, from all that a pytest process has collected.

#include <set>
#include <string>
#include <vector>

#include "agent/case_filter.hpp"
#include "agent/frameworks/pytest_parts.hpp"
#include "agent/frameworks/pytest_process.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {

struct EntryCases {
  ChosenCases chosen;
  std::vector<std::string> collected;  // every case of the requested shard and part
  std::vector<std::string> ids;        // the same, and what could not be collected
  std::string error_text;              // pytest's reports on the files that it could not collect
  // True if the files of other entries may be why this one could not be collected.
  bool needs_own_process = false;
  // True if the run's own arguments have deselected all its cases.
  bool deselected = false;

  // True if there is nothing to run and nothing wrong: every case is deselected, waived, or in a file that
  // skips itself.
  bool is_passed_over() const;
};

// `among_others` is true if the process has also collected the files of other entries.
EntryCases cases_of_entry(const PytestProcess& process, const TestRequest& request, const PytestEntry& entry,
                          bool among_others);

// The entry's files and folders that exist.
std::set<std::string> existing_paths(const TestRequest& request, const PytestEntry& entry);
// The message for a path that does not exist, with the nearest that does.
std::string no_such_file(const TestRequest& request, const std::string& path);

// Removes each path that lies inside another one. If pytest is given both, some versions drop tests of the
// outer path.
std::vector<std::string> outermost_paths(const std::set<std::string>& paths);

inline constexpr size_t k_most_case_output = 16384;
// Cuts a case's output down to its last lines, within that size.
void keep_end_of_output(std::string& output);

}  // namespace proctor
