#pragma once

// The flags that several commands accept. A flag whose meaning depends on the command takes its help text
// as a parameter.

#include <optional>
#include <string>
#include <vector>

#include "options/option.hpp"

namespace proctor {

// The upper bound of --limit.
inline constexpr int k_most_rows = 1'000'000;

// The program itself, with the options that every command accepts.
CommandSyntax program_syntax(std::optional<std::string>& directory);

Option json_option(bool& target);
Option dry_run_option(bool& target);
Option strict_option(bool& target);
Option inventory_option(std::optional<std::string>& target);
Option verbose_option(std::string help, bool& target);
Option base_option(std::string help, std::optional<std::string>& target);
Option jobs_option(std::string help, std::optional<int>& target);
Option repeat_option(std::string help, std::optional<int>& target);
Option limit_option(std::string help, std::optional<int>& target);
// The positional argument TEST.
Option test_argument(std::string help, std::optional<std::string>& target);

enum class PlanFormat { text, json, github_matrix };
enum class FindingFormat { text, json, github };

// Each of these returns --format and its short form --json.
std::vector<Option> format_options(std::optional<PlanFormat>& target);
std::vector<Option> format_options(FindingFormat& target);

// Joins groups of options, in the order in which the help lists them.
std::vector<Option> join_options(const std::vector<std::vector<Option>>& groups);

}  // namespace proctor
