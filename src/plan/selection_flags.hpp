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
  std::vector<std::string> exclude_stage;
  std::vector<std::string> gpu_type;
  std::vector<std::string> test_backend;
  std::vector<std::string> tests;             // not split at commas, because test names hold commas
  std::vector<std::string> excluded_tests;    // likewise
  std::vector<std::string> pytest_arguments;  // the words after `--`
  bool post_merge = false;
  bool skip_test = false;
  bool add_multi_gpu = false;
  bool only_multi_gpu = false;
  bool disable_multi_gpu = false;
  bool disable_narrowing = false;
  bool here = false;
  bool any_gpu = false;
  bool ignore_waivers = false;
  bool debug = false;

  // True if a flag is given that selects or filters stages.
  bool names_stages() const;
  // Returns the given flags that make the run partial. For a full run there are none.
  std::vector<std::string> partial_flags() const;
};

// Splits the values of a list flag at commas. The items are trimmed, and their backslashes are removed.
std::vector<std::string> list_items(const std::vector<std::string>& values);

// Returns the pattern with a `*` at each end, to suggest when the pattern itself matches nothing.
std::string widened_pattern(const std::string& pattern);

// Reports empty values and contradictory flags as errors. Warns about a flag that another one overrides.
void check_flags(const SelectionFlags& flags, Diagnostics& diagnostics);

}  // namespace proctor
