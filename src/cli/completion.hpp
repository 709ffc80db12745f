#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/option.hpp"

namespace proctor {

// The completion scripts do not list commands or options. They ask `proctor __complete WORD...`.
inline constexpr std::string_view k_complete_argument = "__complete";

// `words` are the words after the program's name, and the last one is being typed. The answer's first line is
// `files`, `folders` or `words`. Each further line has a replacement for the last word, a tab, and a
// description. The name of an option's value in the help, such as FILE, STAGES or "local|slurm", decides
// which values are offered for it.
std::string complete(const ProgramSyntax& syntax, std::vector<std::string> words);

}  // namespace proctor
