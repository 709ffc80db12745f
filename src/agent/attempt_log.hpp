#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/key_lines.hpp"
#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "record/attempt.hpp"

namespace proctor {

// An attempt's output: written to its log, of which a flood keeps the head and the tail, and read for the
// few lines that mean something to Proctor.
class AttemptLog {
 public:
  static constexpr size_t k_max_bytes = size_t{64} << 20U;

  explicit AttemptLog(size_t max_bytes = k_max_bytes) : m_max_bytes(max_bytes) {}

  Result<> open(const std::string& path);
  void write(std::string_view bytes);
  // A line of Proctor's own.
  void note(std::string_view text);
  // Fails if any of the output could not be written.
  Result<> close();

  // The last few lines, printable.
  std::string tail() const;
  // Gives an attempt that did not pass the tail, error, key lines and signature that it still lacks.
  void explain(Attempt& attempt) const;
  // What a pytest case prints is also read apart from the output of the cases before it.
  void begin_case() { m_case_lines.emplace(); }
  KeyLines end_case();
  const std::vector<Metric>& metrics() const { return m_metrics; }
  // Catch2's line of totals.
  const std::string& catch2_totals() const { return m_catch2_totals; }
  bool saw_catch2_failure() const { return m_catch2_failure; }
  // From a line "SKIPPED: reason".
  const std::string& skip_reason() const { return m_skip_reason; }

 private:
  void store(std::string_view bytes);
  void put(std::string_view bytes);
  void read_line(std::string_view line);

  size_t m_max_bytes;
  Descriptor m_file;
  std::string m_trouble;
  size_t m_written = 0;
  std::deque<char> m_held;  // the tail, once the head is full
  size_t m_dropped = 0;
  std::string m_recent;
  std::string m_line;
  KeyLines m_key_lines;
  std::optional<KeyLines> m_case_lines;
  std::vector<Metric> m_metrics;
  std::string m_catch2_totals;
  bool m_catch2_failure = false;
  std::string m_skip_reason;
};

// The line of a failure's output that most likely states the error.
std::string error_line(std::string_view tail);

}  // namespace proctor
