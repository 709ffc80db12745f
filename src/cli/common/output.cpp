#include "cli/common/output.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "process/interrupts.hpp"
#include "report/output_stream.hpp"

namespace proctor {
namespace {

bool g_data_lost = false;

// A reader who has stopped must not keep Proctor from ending after a signal.
bool write_to_stream(int fd, std::string_view text) {
  static std::array<bool, STDERR_FILENO + 1> given_up{};
  OutputStream stream(fd);
  errno = EINTR;
  const bool written =
      !given_up.at(fd) && stream.write(text) && stream.flush([] { return interrupt_count() > 0; });
  given_up.at(fd) = !written && errno == EINTR;
  return written;
}

}  // namespace

void print_data(std::string_view text) {
  // A reader such as `head` may close the pipe early, which is not an error.
  if (!write_to_stream(STDOUT_FILENO, text) && errno != EPIPE) {
    g_data_lost = true;
    print_error("cannot write to standard output: " + system_error_text());
  }
}

void print_note(std::string_view text) {
  write_to_stream(STDERR_FILENO, text);
}

void print_warning(const std::string& message) {
  Diagnostics diagnostics;
  diagnostics.warning({}, message);
  print_diagnostics(diagnostics);
}

void print_error(const std::string& message) {
  Diagnostics diagnostics;
  diagnostics.error({}, message);
  print_diagnostics(diagnostics);
}

void print_diagnostics(const Diagnostics& diagnostics) {
  print_note(diagnostics.text());
}

bool data_was_lost() {
  return g_data_lost;
}

std::string output_line(const std::string& text) {
  return printable_line(text) + "\n";
}

}  // namespace proctor
