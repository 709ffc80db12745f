#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "record/attempt.hpp"

namespace proctor {

// Picks the lines that explain a failure from output of any length: assertions, the end of each traceback,
// crashes, compiler errors, and CUDA, NCCL and out-of-memory errors.
class KeyLines {
 public:
  void read(std::string_view line);

  // Printable, in order and each once. Of a flood, the first and the last.
  std::vector<std::string> lines() const;
  // The one error that best names the failure; empty if none was seen.
  const std::string& cause() const { return m_cause; }
  // Where the test says only that a process crashed or failed, that process's own error; else empty.
  std::string hidden_cause() const { return m_secondhand ? m_firsthand : ""; }
  // "gemm (SEGFAULT)"
  const std::string& ctest_result() const { return m_ctest_result; }
  Signature signature(Outcome outcome) const;

 private:
  enum class Kind { none, exception, assertion, device };

  bool read_ctest(std::string_view body);
  void follow_gtest(std::string_view body);
  bool follow_catch2(std::string_view body);
  bool read_pytest(std::string_view line, std::string_view body);
  bool continue_traceback(std::string_view line, std::string_view body);
  bool continue_block(std::string_view line, std::string_view body);
  void examine(std::string_view line, std::string_view body);
  void note_failed_test(const std::string& name, std::string_view line);
  // Marks it, and shows it if there is room.
  void keep(std::string_view line);
  void mark(std::string_view body);
  // True if it is the cause for now.
  bool propose(Kind kind, std::string_view text);

  std::vector<std::string> m_first;
  std::deque<std::string> m_last;
  std::set<std::string> m_marked;
  std::set<std::string> m_failed_tests;
  std::string m_output;  // what the test itself printed, as far as there is room
  std::string m_cause;
  Kind m_cause_kind = Kind::none;
  bool m_secondhand = false;  // a key line reports a crash or another process's exit
  std::string m_firsthand;    // the first error of a device, else the last exception that is no such report
  bool m_in_traceback = false;
  std::deque<std::string> m_frames;
  size_t m_block_left = 0;  // lines that still belong to the one before
  bool m_block_is_cause = false;
  std::string m_test;  // of GoogleTest or Catch2, to which the lines belong
  bool m_test_runs = false;
  std::string m_heading;  // what follows Catch2's last rule
  std::string m_earlier_heading;
  bool m_title_follows = false;
  bool m_in_pytest_report = false;
  bool m_line_goes_on = false;  // an indented line continues pytest's ">" or "E" line
  bool m_pytest_explained = false;
  std::string m_ctest_result;
};

// Without the "[rank3]: " of torchrun, or the "3: " of srun and CTest.
std::string_view without_prefix(std::string_view line);
// What CTest itself says around a test's output.
bool is_ctest_line(std::string_view line);
bool sounds_like_error(std::string_view text);

}  // namespace proctor
