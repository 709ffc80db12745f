#include "agent/key_lines.hpp"

#include <algorithm>
#include <utility>

#include "agent/output_lines.hpp"
#include "analysis/error_fingerprint.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_first_key_lines = 14;
constexpr size_t k_last_key_lines = 8;
constexpr size_t k_longest_key_line = 300;
constexpr size_t k_frame_lines = 4;
constexpr size_t k_block_lines = 6;
constexpr size_t k_most_marks = 500;
constexpr size_t k_most_output_bytes = size_t{256} << 10U;

std::string tidy(std::string_view line) {
  const std::string text = printable_line(line);
  return abridged(text.substr(0, text.find_last_not_of(' ') + 1), k_longest_key_line);
}

}  // namespace

void KeyLines::read(std::string_view line) {
  std::string plain;
  if (line.find('\x1B') != std::string_view::npos) {
    line = plain = printable_line(line);
  }
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  const std::string_view body = without_prefix(line);
  if (read_ctest(body)) {
    return;
  }
  const bool is_title = follow_catch2(body);
  const bool is_own = !is_progress_line(body);
  if (is_own && m_output.size() <= k_most_output_bytes && !trim(body).empty()) {
    m_output.append(body).push_back('\n');
  }
  if (continue_traceback(line, body) || continue_block(line, body) || is_title || read_pytest(line, body)) {
    return;
  }
  if (!is_own) {
    follow_gtest(body);
  } else if (may_report_error(body)) {
    examine(line, body);
  }
}

bool KeyLines::read_ctest(std::string_view body) {
  if (!is_ctest_line(body)) {
    return false;
  }
  if (const std::string_view result = ctest_result_in(body); !result.empty()) {
    m_ctest_result = tidy(result);
    keep(result);
  }
  return true;
}

void KeyLines::follow_gtest(std::string_view body) {
  constexpr size_t k_tag = 13;
  if (body.starts_with("[proctor]") || body.size() <= k_tag) {
    return;
  }
  const std::string_view rest = body.substr(k_tag);
  const std::string name = tidy(rest.substr(0, std::min(rest.find(" ("), rest.find(", where "))));
  m_test_runs = body.starts_with("[ RUN ");
  m_test = m_test_runs ? name : "";
  if (body.starts_with("[  FAILED  ]") && !body.ends_with("listed below:")) {
    note_failed_test(name, "[  FAILED  ] " + name);
  }
}

// Before a test's failures, Catch2 prints a row of dashes, the test's name and sections, another row of
// dashes, the test's location and a row of dots. Returns true for the line with the name, which is never an
// error, whatever words it holds.
bool KeyLines::follow_catch2(std::string_view body) {
  const bool is_rule = is_catch2_rule(body, '-');
  if (is_rule) {
    m_earlier_heading = std::exchange(m_heading, " ");
  } else if (is_catch2_rule(body, '.')) {
    m_test = tidy(trim(m_earlier_heading));
  } else if (!m_heading.empty() && m_heading.size() < k_longest_key_line) {
    m_heading.append(trim(body)).push_back(' ');
  }
  return std::exchange(m_title_follows, is_rule) && !contains(body, ":");
}

// pytest lists the source around a failure, with ">" before the statement at fault and "E" before its error.
bool KeyLines::read_pytest(std::string_view line, std::string_view body) {
  const bool is_explanation = body.starts_with("E   ");
  const bool is_source = body.starts_with("    ");
  const bool is_pointed_at = is_explanation || body.starts_with(">   ");
  m_pytest_line_continues = is_pointed_at || (m_pytest_line_continues && is_source);
  m_in_pytest_report = (body.starts_with("___ ") && body.ends_with(" ___")) ||
                       (m_in_pytest_report && !body.starts_with("[proctor]"));
  m_pytest_explained = m_pytest_explained || is_explanation;
  if (is_source && m_pytest_line_continues) {
    mark(body);
  } else if (is_pointed_at) {
    if (!trim(body.substr(1)).empty()) {
      keep(line);
    }
    return true;
  }
  return is_source && m_in_pytest_report;
}

bool KeyLines::continue_traceback(std::string_view line, std::string_view body) {
  if (!m_in_traceback) {
    return false;
  }
  if (body.find_first_not_of(" ^~") == std::string_view::npos || body.starts_with("Traceback (")) {
    return true;
  }
  if (body.starts_with(' ')) {
    mark(body);  // every frame counts, since the last ones may lie in a library that many tests share
    m_frames.emplace_back(line);
    if (m_frames.size() > k_frame_lines) {
      m_frames.pop_front();
    }
    return true;
  }
  m_in_traceback = false;
  for (const std::string& frame : std::exchange(m_frames, {})) {
    keep(frame);
  }
  if (!is_progress_line(body)) {
    keep(line);
    m_block_is_cause = propose(reports_device_error(body) ? Kind::device : Kind::exception, body);
    m_block_left = trim(body).ends_with(':') ? k_block_lines : 0;  // the message starts on the next line
  }
  return true;
}

bool KeyLines::continue_block(std::string_view line, std::string_view body) {
  if (m_block_left == 0 || trim(body).empty() || is_progress_line(body) || body.ends_with(": Failure")) {
    m_block_left = 0;
    return false;
  }
  --m_block_left;
  keep(line);
  if (reports_device_error(body) && propose(Kind::device, body)) {
    m_block_is_cause = false;
  } else if (m_block_is_cause) {
    m_cause = tidy(m_cause + " " + std::string(trim(body)));
  }
  return true;
}

void KeyLines::examine(std::string_view line, std::string_view body) {
  if (body.ends_with("Traceback (most recent call last):")) {
    m_in_traceback = true;
  } else if (body.ends_with(": FAILED:") || body.ends_with(": Failure")) {  // Catch2, GoogleTest
    if (body.ends_with(':') && !m_test.empty()) {
      note_failed_test(m_test, m_test);
    }
    m_block_left = k_block_lines;
    m_block_is_cause = propose(Kind::assertion, body.substr(body.rfind('/') + 1));
  } else if (body.ends_with("(most recent call first):")) {  // Python's stacks after a crash or a hang
    m_block_left = 2;
    m_block_is_cause = false;
  } else if (reports_device_error(body)) {
    if (!sounds_harmless(body)) {
      propose(Kind::device, body);
    }
  } else if (reports_crash(body)) {
    propose(Kind::assertion, body);
  } else if (!body.starts_with("terminate called")) {
    return;
  }
  keep(line);
}

// The first device error is the cause, because later errors follow from it. Among failed assertions, too, the
// first one counts. Among Python's exceptions the last one counts, because it is the one that nobody caught.
bool KeyLines::propose(Kind kind, std::string_view text) {
  if (m_cause_kind == Kind::device || (kind == Kind::assertion && m_cause_kind == Kind::assertion)) {
    return false;
  }
  m_cause_kind = kind;
  m_cause = tidy(trim(text));
  if (kind == Kind::device || (kind == Kind::exception && !reports_only_an_exit(text))) {
    m_root_error = m_cause;
  }
  return true;
}

void KeyLines::note_failed_test(const std::string& name, std::string_view line) {
  if (m_marked.size() <= k_most_marks && m_failed_tests.insert(name).second) {
    keep(line);
  }
}

// A mark includes the test's name, because tests that share a helper fail with the same lines.
void KeyLines::mark(std::string_view body) {
  if (m_marked.size() <= k_most_marks) {
    m_marked.insert(m_test + '\n' + without_noise(body));
  }
  if (m_measurements.size() <= k_most_marks) {
    if (auto measurement = measurement_of(m_test + '\n' + std::string(trim(body)))) {
      m_measurements.insert(std::move(*measurement));
    }
  }
}

void KeyLines::keep(std::string_view line) {
  mark(without_prefix(line));
  m_reports_exit = m_reports_exit || reports_only_an_exit(line);
  std::string text = tidy(line);
  if (std::ranges::count(m_first, text) + std::ranges::count(m_last, text) > 0) {
    return;
  }
  if (m_first.size() < k_first_key_lines) {
    m_first.push_back(std::move(text));
    return;
  }
  m_last.push_back(std::move(text));
  if (m_last.size() > k_last_key_lines) {
    m_last.pop_front();
  }
}

std::vector<std::string> KeyLines::lines() const {
  auto all = m_first;
  all.insert(all.end(), m_last.begin(), m_last.end());
  return all;
}

Signature KeyLines::signature(Outcome outcome) const {
  Signature signature{.tests = {m_failed_tests.begin(), m_failed_tests.end()}};
  const auto add_measurement = [&](std::string_view text) {
    if (auto measurement = measurement_of(text)) {
      signature.measurements.push_back(std::move(*measurement));
    }
  };
  if (outcome == Outcome::timeout) {
    // The place at which a hung test is killed varies between runs, so only an earlier error counts.
    signature.marks.assign(m_cause.empty() ? 0 : 1, mark_of(m_cause));
    add_measurement(m_cause);
    return signature;
  }
  for (const std::string& line : m_marked) {
    signature.marks.push_back(mark_of(line));
  }
  signature.measurements.assign(m_measurements.begin(), m_measurements.end());
  if (m_test_runs) {
    signature.marks.push_back(mark_of("ended in " + m_test));
  }
  const bool is_explained = m_reports_exit ? !m_root_error.empty() : !m_cause.empty() || m_pytest_explained;
  signature.vague = !is_explained || std::max(m_marked.size(), m_measurements.size()) > k_most_marks;
  if (signature.vague && m_output.size() <= k_most_output_bytes && sounds_like_error(m_output)) {
    signature.output = mark_of(m_output);
    add_measurement(m_output);
  }
  return signature;
}

}  // namespace proctor
