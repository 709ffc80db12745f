#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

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

 private:
  enum class Kind { none, exception, assertion, device };

  bool continue_traceback(std::string_view line, std::string_view body);
  bool continue_block(std::string_view line, std::string_view body);
  void examine(std::string_view line, std::string_view body);
  void keep(std::string_view line);
  // True if it is the cause for now.
  bool propose(Kind kind, std::string_view text);

  std::vector<std::string> m_first;
  std::deque<std::string> m_last;
  std::string m_cause;
  Kind m_cause_kind = Kind::none;
  bool m_in_traceback = false;
  std::deque<std::string> m_frames;
  size_t m_block_left = 0;  // lines that still belong to the one before
  bool m_block_is_cause = false;
  bool m_title_follows = false;
};

}  // namespace proctor
