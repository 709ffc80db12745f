#include "cli/subcommand.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/files.hpp"

namespace proctor {
namespace {

bool g_data_lost = false;

}  // namespace

std::vector<std::string> Invocation::words() const {
  return directory ? std::vector<std::string>{program, "-C", *directory} : std::vector{program};
}

Option json_option(bool& target) {
  return switch_option("--json", "Print JSON", target);
}

void print_data(std::string_view text) {
  // A reader that has seen enough, such as head, is no fault.
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) {
    g_data_lost = true;
    print_error("cannot write to standard output: " + system_error_text());
  }
}

bool data_was_lost() {
  return g_data_lost;
}

void print_note(std::string_view text) {
  write_all(STDERR_FILENO, text);
}

void print_warning(const std::string& message) {
  Diagnostics diagnostics;
  diagnostics.warning({}, message);
  print_diagnostics(diagnostics);
}

ExitCode print_error(const std::string& message, ExitCode code) {
  Diagnostics diagnostics;
  diagnostics.error({}, message);
  print_diagnostics(diagnostics);
  return code;
}

bool print_diagnostics(const Diagnostics& diagnostics) {
  print_note(diagnostics.text());
  return !diagnostics.has_errors();
}

}  // namespace proctor
