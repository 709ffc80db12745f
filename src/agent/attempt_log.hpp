#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/key_lines.hpp"
#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "base/secret_mask.hpp"
#include "record/attempt_report.hpp"
#include "record/metric_list.hpp"

namespace proctor {

// Writes an attempt's output to its log file, and reads the output for the lines that mean something to
// Proctor. If the output exceeds the size limit, the file keeps its beginning and its end.
//
// Secrets are masked before anything is shortened or written. Only the observer, the metrics and the skip
// reason see the output unmasked, so that masking cannot change a result.
class AttemptLog {
 public:
  static constexpr size_t k_max_bytes = size_t{64} << 20U;

  explicit AttemptLog(size_t max_bytes = k_max_bytes) : m_max_bytes(max_bytes) {}

  Result<> open(const std::string& path);
  void set_mask(SecretMask mask) { m_mask = std::move(mask); }
  SecretMask take_mask() { return std::move(m_mask); }
  const SecretMask& mask() const { return m_mask; }

  // Writes a piece of a process's output. Its end is held back if it may be the beginning of a secret.
  void write_output(std::string_view bytes);
  bool holds_output() const { return !m_pending.empty(); }
  // Writes what was held back.
  void flush_output();
  // The masked output of processes that has been written since the last call.
  std::string take_output() { return std::exchange(m_untaken, {}); }
  // Writes a text that is complete.
  void write(std::string_view bytes);
  // Writes a line of Proctor's own.
  void note(std::string_view text);
  // Fails if any of the output could not be written.
  Result<> close();

  // Passes each further complete line to `observer`, which may be empty. A framework reads its totals this
  // way.
  void observe_lines(std::function<void(std::string_view)> observer) { m_observer = std::move(observer); }
  // Between these two calls, the output is also searched for the key lines of one case alone.
  void begin_case() { m_case_lines.emplace(); }
  KeyLines end_case();

  // The last few lines, made printable.
  std::string tail() const;
  OutputSummary summary() const;
  const std::vector<Metric>& metrics() const { return m_metrics.all(); }
  // The reason from the last line of the form "SKIPPED: reason".
  const std::string& skip_reason() const { return m_skip_reason; }

 private:
  void store(std::string_view bytes);
  void put(std::string_view bytes);
  void read_unmasked(std::string_view bytes);
  void read_unmasked_line(std::string_view line);
  void write_masked(std::string_view bytes);
  void read_masked_line(std::string_view line);

  size_t m_max_bytes;
  SecretMask m_mask;
  std::string m_pending;  // output that is not masked or written yet
  std::string m_untaken;
  Descriptor m_file;
  std::string m_write_error;
  size_t m_written = 0;
  std::deque<char> m_held;  // the end of the output, once half of the limit has been written
  size_t m_dropped = 0;
  std::string m_recent;
  std::string m_line;  // the line that has not ended yet
  std::string m_unmasked_line;
  KeyLines m_key_lines;
  std::optional<KeyLines> m_case_lines;
  MetricList m_metrics;
  std::function<void(std::string_view)> m_observer;
  std::string m_skip_reason;
};

}  // namespace proctor
