#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// A list entry as pytest's command line.
struct PytestEntry {
  std::vector<std::string> targets;  // folders, files and node ids, with normalised paths
  std::string keywords;              // -k
  std::string marks;                 // -m
  std::vector<std::string> options;  // all others, such as --ignore=PATH

  // All but the targets, as pytest takes them.
  std::vector<std::string> option_words() const;
};

// Splits by shell quoting rules, except that a node id's `[parameters]` are taken as they stand.
Result<PytestEntry> parse_pytest_entry(const std::string& entry);

// The file or folder of a target.
std::string target_path(const std::string& target);
// Whether `id` is `target`, or a file, class, test or parameter set beneath it.
bool lies_within(std::string_view id, std::string_view target);

}  // namespace proctor
