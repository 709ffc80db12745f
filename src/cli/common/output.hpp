#pragma once

#include <string>
#include <string_view>

#include "base/diagnostics.hpp"

namespace proctor {

// Data goes to standard output. Everything else goes to standard error.
void print_data(std::string_view text);
void print_note(std::string_view text);
void print_warning(const std::string& message);
void print_error(const std::string& message);
void print_diagnostics(const Diagnostics& diagnostics);

// True if some data could not be written, for example because the disk is full.
bool data_was_lost();

// Makes the text safe to print as a single line, and adds the line break.
std::string output_line(const std::string& text);

}  // namespace proctor
