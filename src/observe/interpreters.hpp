#pragma once

#include <optional>
#include <string>

namespace proctor {

// The file that the kernel opens by itself in order to execute this one: the program on a `#!` line, or the
// loader of an ELF file. It is empty if there is none. Returns nothing if the file cannot be read.
std::optional<std::string> interpreter_of(const std::string& path);

}  // namespace proctor
