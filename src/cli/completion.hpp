#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "options/option.hpp"

namespace proctor {

// The shells' scripts know no command or option: they ask `proctor __complete WORD...`.
inline constexpr std::string_view k_complete_argument = "__complete";

// `words` follow the program's name, and the last is the one being typed. The answer's first line is `files`,
// `folders` or `words`; each further line is a replacement for the last word, a tab, and its description.
// An option's kind of value is told by the value's name in the help, such as FILE, STAGES or "local|slurm".
std::string complete(const ProgramSyntax& syntax, std::vector<std::string> words);

}  // namespace proctor
