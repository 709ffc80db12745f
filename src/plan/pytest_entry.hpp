#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// The entry for whatever pytest collects when it is given no path, which its `testpaths` setting decides.
inline constexpr const char* k_whole_pytest_suite = "*";

// A list entry, parsed as pytest's command line.
struct PytestEntry {
  std::vector<std::string> targets;  // folders, files and node ids, with normalised paths
  std::string keywords;              // -k
  std::string marks;                 // -m
  std::vector<std::string> options;  // all others, such as --ignore=PATH
  // Set if only pytest can tell where the tests are: for the whole suite, and with --pyargs. pytest then gets
  // these words instead of paths, and the one target is ".", which holds all that it collects.
  std::optional<std::vector<std::string>> own_arguments;

  // Returns the command line without its targets.
  std::vector<std::string> option_words() const;
};

// Puts each `[parameters]` in shell quotes, because lists leave the spaces, quotes and backslashes in them
// unescaped.
std::string with_quoted_parameters(std::string_view entry);

// Splits the entry by the shell's quoting rules, except that a node id's `[parameters]` are taken literally.
Result<PytestEntry> parse_pytest_entry(const std::string& entry);

// Returns the file or folder part of a target.
std::string target_path(const std::string& target);
// True if `id` is `target` itself, or a file, class, function or parameter set within it.
bool lies_within(std::string_view id, std::string_view target);

}  // namespace proctor
