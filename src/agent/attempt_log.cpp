#include "agent/attempt_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "agent/output_lines.hpp"
#include "analysis/error_fingerprint.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_recent_bytes = 8192;
constexpr size_t k_tail_lines = 20;
constexpr size_t k_longest_line = 400;
constexpr size_t k_gap_note_bytes = 128;
constexpr size_t k_longest_metric = 1024;
// Every piece of a long line but the first starts with this, which no line holds.
constexpr std::string_view k_continued = "\n";

// Returns a position near the end of a long line that has not ended yet.
size_t cut_between_metrics(std::string_view line) {
  const size_t cut = line.size() - k_longest_metric;
  const size_t metric = line.rfind("proctor-metric:", cut);
  return metric != std::string_view::npos && cut - metric < k_longest_metric ? metric : cut;
}

// Adds the bytes to `line`, and passes it to `read` each time that it is complete.
void split_into_lines(std::string_view bytes, std::string& line, const auto& read) {
  while (!bytes.empty()) {
    const size_t end = bytes.find('\n');
    line += bytes.substr(0, std::min(end, k_recent_bytes - line.size()));
    if (end == std::string_view::npos) {
      break;
    }
    read(line);
    line.clear();
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace

Result<> AttemptLog::open(const std::string& path) {
  // A log is as private as its folder.
  std::error_code ignored;
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  auto folder = std::filesystem::status(parent, ignored);
  if (!std::filesystem::exists(folder)) {  // someone has deleted the logs during the run
    std::filesystem::create_directories(parent.parent_path(), ignored);
    ::mkdir(parent.c_str(), 0700);
    folder = std::filesystem::status(parent, ignored);
  }
  const mode_t mode = static_cast<mode_t>(folder.permissions()) & 0666U;
  m_file = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!m_file) {
    return fail(ErrorKind::system, fmt::format("cannot write the log '{}': {}", path, system_error_text()));
  }
  return {};
}

void AttemptLog::put(std::string_view bytes) {
  if (m_write_error.empty() && !write_all(m_file.get(), bytes)) {
    m_write_error = "cannot write the log: " + system_error_text();
  }
}

void AttemptLog::store(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, m_max_bytes / 2 - m_written);
  put(head);
  m_written += head.size();
  m_held.insert(m_held.end(), bytes.begin() + head.size(), bytes.end());
  if (const size_t room = m_max_bytes / 2 - k_gap_note_bytes; m_held.size() > room) {
    m_dropped += m_held.size() - room;
    m_held.erase(m_held.begin(), m_held.end() - static_cast<std::ptrdiff_t>(room));
  }
  m_recent += bytes.substr(bytes.size() - std::min(bytes.size(), k_recent_bytes));
  m_recent.erase(0, m_recent.size() - std::min(m_recent.size(), k_recent_bytes));
}

void AttemptLog::read_masked_line(std::string_view line) {
  m_key_lines.read(line);
  if (m_case_lines) {
    m_case_lines->read(line);
  }
}

void AttemptLog::read_unmasked_line(std::string_view line) {
  const std::string_view start = line.substr(0, k_recent_bytes);
  if (m_observer && !line.starts_with(k_continued)) {
    m_observer(start);
  }
  if (start.starts_with("SKIPPED:")) {
    m_skip_reason = printable_line(trim(start.substr(start.find(':') + 1)));
  } else {
    m_metrics.read_line(line);
  }
}

// A metric may follow a progress bar of any length, so a long line is read in pieces, and is not cut off.
void AttemptLog::read_unmasked(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view next = bytes.substr(0, k_recent_bytes);
    const size_t end = next.find('\n');
    m_unmasked_line += next.substr(0, end);
    bytes.remove_prefix(end == std::string_view::npos ? next.size() : end + 1);
    if (end != std::string_view::npos) {
      read_unmasked_line(m_unmasked_line);
      m_unmasked_line.clear();
    } else if (m_unmasked_line.size() > k_recent_bytes + 2 * k_longest_metric) {
      const size_t cut = cut_between_metrics(m_unmasked_line);
      read_unmasked_line(std::string_view(m_unmasked_line).substr(0, cut));
      m_unmasked_line.replace(0, cut - 1, k_continued);  // the byte before a metric says whether it is quoted
    }
  }
}

void AttemptLog::write_masked(std::string_view bytes) {
  store(bytes);
  split_into_lines(bytes, m_line, [&](std::string_view line) { read_masked_line(line); });
}

void AttemptLog::write_output(std::string_view bytes) {
  read_unmasked(bytes);
  m_pending += bytes;
  const std::string masked = m_mask.take_settled(m_pending);
  write_masked(masked);
  m_untaken += masked;
}

void AttemptLog::flush_output() {
  const std::string masked = m_mask.apply(std::exchange(m_pending, {}));
  write_masked(masked);
  m_untaken += masked;
}

void AttemptLog::write(std::string_view bytes) {
  flush_output();
  read_unmasked(bytes);
  write_masked(m_mask.apply(bytes));
}

void AttemptLog::note(std::string_view text) {
  write(fmt::format("{}[proctor] {}\n", m_unmasked_line.empty() ? "" : "\n", text));
}

Result<> AttemptLog::close() {
  flush_output();
  read_unmasked_line(std::exchange(m_unmasked_line, {}));
  read_masked_line(std::exchange(m_line, {}));
  if (m_dropped > 0) {
    put(fmt::format("\n[proctor] {} bytes are left out here: a log keeps its head and tail, 64 MiB in all\n",
                    m_dropped));
  }
  put(std::string(m_held.begin(), m_held.end()));
  m_file.reset();
  return m_write_error.empty() ? Result<>{} : fail(ErrorKind::system, m_write_error);
}

std::string AttemptLog::tail() const {
  const std::string text = m_mask.apply(printable(m_recent + m_pending));
  auto all = lines(text);
  std::erase_if(all, [](std::string_view line) { return trim(line).empty(); });
  std::string tail;
  for (size_t i = all.size() - std::min(all.size(), k_tail_lines); i < all.size(); ++i) {
    tail += abridged(all[i], k_longest_line) + '\n';
  }
  return tail;
}

KeyLines AttemptLog::end_case() {
  KeyLines found = std::exchange(m_case_lines, std::nullopt).value_or(KeyLines{});
  found.read(m_line + m_mask.apply(m_pending));
  return found;
}

OutputSummary AttemptLog::summary() const {
  KeyLines found = m_key_lines;
  found.read(m_line + m_mask.apply(m_pending));  // the output may end without a newline
  OutputSummary summary{.tail = tail(),
                        .key_lines = found.lines(),
                        .failure_signature = found.signature(Outcome::failed),
                        .timeout_signature = found.signature(Outcome::timeout)};
  const std::string last_line = error_line(summary.tail);
  summary.error = !found.cause().empty() ? found.cause()
                  : last_line.empty()    ? found.ctest_result()
                                         : last_line;
  if (sounds_like_error(last_line)) {
    summary.last_error = last_line;
    summary.last_error_mark = mark_of(last_line);
    if (auto measurement = measurement_of(last_line)) {
      summary.failure_signature.measurements.push_back(std::move(*measurement));
    }
  }
  return summary;
}

}  // namespace proctor
