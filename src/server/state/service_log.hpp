#pragma once

#include <unistd.h>

#include <string>

#include "base/encoding.hpp"
#include "base/files.hpp"

namespace proctor {

// Uses a single write, so that the lines of several threads and processes do not mix.
inline void log_line(const std::string& text) {
  write_all(STDERR_FILENO, "proctor: " + printable_line(text) + "\n");
}

}  // namespace proctor
