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

  // The key lines in order, printable and without repeats. If there are many, only the first and last are
  // kept.
  std::vector<std::string> lines() const;
  // The one error that best names the failure; empty if none was seen.
  const std::string& cause() const { return m_cause; }
  // If the test says only that a process crashed or failed, this is that process's own error. Otherwise it is
  // empty.
  std::string hidden_cause() const { return m_reports_exit ? m_root_error : ""; }
  // CTest's verdict on the last test that failed, such as "gemm (SEGFAULT)".
  const std::string& ctest_result() const { return m_ctest_result; }
  Signature signature(Outcome outcome) const;

 private:
  enum class Kind { none, exception, assertion, device };

  // The functions below that take a line and return a bool return true if the line needs no further reading.
  bool read_ctest(std::string_view body);
  void follow_gtest(std::string_view body);
  bool follow_catch2(std::string_view body);
  bool read_pytest(std::string_view line, std::string_view body);
  bool continue_traceback(std::string_view line, std::string_view body);
  bool continue_block(std::string_view line, std::string_view body);
  void examine(std::string_view line, std::string_view body);
  void note_failed_test(const std::string& name, std::string_view line);
  // Calls `mark`, and keeps the line as a key line if there is room.
  void keep(std::string_view line);
  // Adds a digest of the line, called a mark, to the failure's Signature.
  void mark(std::string_view body);
  // Offers the text as the cause. Returns true if it replaces the cause that was found so far.
  bool propose(Kind kind, std::string_view text);

  std::vector<std::string> m_first;
  std::deque<std::string> m_last;
  std::set<std::string> m_marked;
  std::set<Measurement> m_measurements;
  std::set<std::string> m_failed_tests;
  std::string m_output;  // what the test itself printed, up to a limit
  std::string m_cause;
  Kind m_cause_kind = Kind::none;
  bool m_reports_exit = false;  // a key line reports a crash or another process's exit
  std::string m_root_error;     // the first device error, or else the last exception that reports no exit
  bool m_in_traceback = false;
  std::deque<std::string> m_frames;
  size_t m_block_left = 0;  // how many further lines may continue the last key line
  bool m_block_is_cause = false;
  std::string m_test;  // the GoogleTest or Catch2 test that is printing
  bool m_test_runs = false;
  std::string m_heading;  // the text after Catch2's last row of dashes
  std::string m_earlier_heading;
  bool m_title_follows = false;
  bool m_in_pytest_report = false;
  bool m_pytest_line_continues = false;  // an indented line continues pytest's ">" or "E" line
  bool m_pytest_explained = false;
  std::string m_ctest_result;
};

}  // namespace proctor
