#pragma once

#include <string>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

// The flags that choose what runs, as typed. A list flag holds one comma-separated value for each time
// it was given.
struct SelectionFlags {
  std::vector<std::string> stage_list;
  std::vector<std::string> extra_stage;
  std::vector<std::string> gpu_type;
  std::vector<std::string> test_backend;
  std::vector<std::string> tests;  // whole patterns: test names hold commas
  bool post_merge = false;
  bool skip_test = false;
  bool add_multi_gpu = false;
  bool only_multi_gpu = false;
  bool disable_multi_gpu = false;
  bool disable_narrowing = false;
  bool here = false;
  bool debug = false;

  bool names_stages() const;
  // The flags that make the run partial; none for a full run.
  std::vector<std::string> partial_flags() const;
};

// Trimmed, without backslashes.
std::vector<std::string> list_items(const std::vector<std::string>& values);

// Empty values and contradictions are errors; a flag that another overrides gets a warning.
void check_flags(const SelectionFlags& flags, Diagnostics& diagnostics);

}  // namespace proctor
