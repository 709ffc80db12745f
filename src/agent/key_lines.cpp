#include "agent/key_lines.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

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
constexpr size_t k_catch2_width = 79;

// All in lower case.
constexpr std::array k_device_signs{
    "out of memory",          "outofmemory",     "bad_alloc",
    "cannot allocate memory", "cuda error",      "cuda runtime error",
    "cuda failure",           "cudaerror",       "cuda_error_",
    "cublas_status_",         "cudnn_status_",   "illegal memory access",
    "device-side assert",     "nccl error",      "nccl warn",
    "nccl failure",           "ncclsystemerror", "ncclinternalerror",
    "ncclremoteerror",        "ncclinvalid",     "collective operation timeout"};
constexpr std::array k_harmless_signs{"warn", "retry", "status_success"};
constexpr std::array k_crash_signs{
    "segmentation fault",    "fatal python error", "sanitizer: ",  "panicked at", "what():",
    "assertionerror",        "assertion failed",   ": assertion ", ": error: ",   ": fatal error: ",
    "undefined reference to"};

// These read the same whatever went wrong in the process that they report on.
constexpr std::array k_secondhand_signs{"calledprocesserror", "childfailederror",   "processexitedexception",
                                        "returncode",         "exitcode",           "exit code",
                                        "exit status",        "segmentation fault", "fatal python error"};

constexpr std::uint32_t gram(std::string_view four) {
  std::uint32_t packed = 0;
  for (const char c : four) {
    packed = packed << 8U | (static_cast<unsigned char>(c) | 0x20U);
  }
  return packed;
}

// Every line of every test comes through here, so one pass rules most out. Each sign holds one of these.
bool may_matter(std::string_view line) {
  std::uint32_t recent = 0;
  for (const char c : line) {
    switch (recent = recent << 8U | (static_cast<unsigned char>(c) | 0x20U)) {
      case gram("rror"):
      case gram("fail"):
      case gram("memo"):
      case gram("allo"):
      case gram("sert"):
      case gram("nccl"):
      case gram("tus_"):
      case gram("ault"):
      case gram("izer"):
      case gram("nick"):
      case gram("what"):
      case gram("unde"):
      case gram("most"):
      case gram("meou"):
      case gram("inat"):
        return true;
      default:
        break;
    }
  }
  return false;
}

bool has_any(const std::string& text, const auto& signs) {
  return std::ranges::any_of(signs, [&](const char* sign) { return contains(text, sign); });
}

std::string_view without_rank(std::string_view line) {
  const size_t digits = line.starts_with("[rank") ? 5 : std::min(line.find_first_not_of(' '), line.size());
  const size_t end = std::min(line.find_first_not_of("0123456789", digits), line.size());
  for (const std::string_view close : {"]: ", ": "}) {
    if (end > digits && line.substr(end).starts_with(close)) {
      return line.substr(end + close.size());
    }
  }
  return line;
}

// Proctor's notes, and GoogleTest's progress, which holds the names of tests.
bool is_bookkeeping(std::string_view body) {
  return body.starts_with("[proctor]") || (body.size() > 11 && body[0] == '[' && body[11] == ']' &&
                                           (body[1] == ' ' || body[1] == '-' || body[1] == '='));
}

std::string_view after_number(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("0123456789"), text.size()));
}

// CTest ends with a line such as "\t  2 - gemm (SEGFAULT)" for each test that failed.
std::string_view ctest_result_in(std::string_view line) {
  const std::string_view rest = line.starts_with('\t') ? after_number(trim(line)) : "";
  const size_t end = rest.rfind(')');
  return rest.starts_with(" - ") && end != std::string_view::npos ? rest.substr(3, end - 2) : "";
}

bool is_catch2_rule(std::string_view body, char of) {
  return body.size() == k_catch2_width && body.find_first_not_of(of) == std::string_view::npos;
}

std::string tidy(std::string_view line) {
  const std::string text = printable_line(line);
  return abridged(text.substr(0, text.find_last_not_of(' ') + 1), k_longest_key_line);
}

}  // namespace

std::string_view without_prefix(std::string_view line) {
  return without_rank(without_rank(line));  // CTest may run a launcher
}

bool is_ctest_line(std::string_view line) {
  using namespace std::string_view_literals;
  constexpr std::array k_openings{"UpdateCTestConfiguration "sv,
                                  "Parse Config file:"sv,
                                  "Test project /"sv,
                                  "Constructing a list of tests"sv,
                                  "Done constructing a list"sv,
                                  "Updating test list for"sv,
                                  "Checking test dependency"sv,
                                  "Test command: "sv,
                                  "Working Directory: "sv,
                                  "Environment variables:"sv,
                                  "Test timeout computed"sv,
                                  "Label Time Summary:"sv,
                                  "Total Test time ("sv,
                                  "The following tests "sv,
                                  "Errors while running CTest"sv,
                                  "Output from these tests"sv,
                                  "Use \"--rerun-failed"sv};
  const std::string_view body = without_prefix(line);
  if (std::ranges::any_of(k_openings, [&](std::string_view opening) { return body.starts_with(opening); })) {
    return true;
  }
  const std::string_view text = trim(body);
  const std::string_view rest = after_number(text);
  return rest.starts_with("% tests passed, ") ||
         (rest.starts_with('/') && contains(rest, " Test ") && contains(rest, " ...")) ||
         (text.starts_with("test ") && after_number(text.substr(5)).empty()) ||
         (body.starts_with("  ") && text.starts_with("Start ") &&
          after_number(trim(text.substr(5))).starts_with(": ")) ||
         text.ends_with(" to meet fixture requirements") ||
         (text.ends_with(')') && contains(text, " sec*proc (")) || !ctest_result_in(body).empty();
}

bool sounds_like_error(std::string_view text) {
  constexpr std::array k_signs{"error",    "assert", "exception",         "fatal",
                               "panic",    "abort",  "out of memory",     "fail",
                               "mismatch", "cannot", "segmentation fault"};
  return has_any(lower(text), k_signs);
}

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
  const bool is_own = !is_bookkeeping(body);
  if (is_own && m_output.size() <= k_most_output_bytes && !trim(body).empty()) {
    m_output.append(body).push_back('\n');
  }
  if (continue_traceback(line, body) || continue_block(line, body) || is_title || read_pytest(line, body)) {
    return;
  }
  if (!is_own) {
    follow_gtest(body);
  } else if (may_matter(body)) {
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

// Catch2 heads a test's failures with a rule, its name and sections, a rule, its place, and a row of dots.
// True for the name, which may speak of any error.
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
  m_line_goes_on = is_pointed_at || (m_line_goes_on && is_source);
  m_in_pytest_report = (body.starts_with("___ ") && body.ends_with(" ___")) ||
                       (m_in_pytest_report && !body.starts_with("[proctor]"));
  m_pytest_explained = m_pytest_explained || is_explanation;
  if (is_source && m_line_goes_on) {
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
    mark(body);  // the last frames may be a library's, which many tests share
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
  if (!is_bookkeeping(body)) {
    keep(line);
    const std::string text = lower(body);
    m_block_is_cause = propose(has_any(text, k_device_signs) ? Kind::device : Kind::exception, body);
    m_block_left = trim(body).ends_with(':') ? k_block_lines : 0;  // the message starts on the next line
  }
  return true;
}

bool KeyLines::continue_block(std::string_view line, std::string_view body) {
  if (m_block_left == 0 || trim(body).empty() || is_bookkeeping(body) || body.ends_with(": Failure")) {
    m_block_left = 0;
    return false;
  }
  --m_block_left;
  keep(line);
  if (has_any(lower(body), k_device_signs) && propose(Kind::device, body)) {
    m_block_is_cause = false;
  } else if (m_block_is_cause) {
    m_cause = tidy(m_cause + " " + std::string(trim(body)));
  }
  return true;
}

void KeyLines::examine(std::string_view line, std::string_view body) {
  const std::string text = lower(body);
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
  } else if (has_any(text, k_device_signs)) {
    if (!has_any(text, k_harmless_signs)) {
      propose(Kind::device, body);
    }
  } else if (has_any(text, k_crash_signs)) {
    propose(Kind::assertion, body);
  } else if (!body.starts_with("terminate called")) {
    return;
  }
  keep(line);
}

// The first error of a device is what the others follow from. So is the first failed assertion, whereas of
// Python's exceptions the last is the one that nobody caught.
bool KeyLines::propose(Kind kind, std::string_view text) {
  if (m_cause_kind == Kind::device || (kind == Kind::assertion && m_cause_kind == Kind::assertion)) {
    return false;
  }
  m_cause_kind = kind;
  m_cause = tidy(trim(text));
  if (kind == Kind::device || (kind == Kind::exception && !has_any(lower(text), k_secondhand_signs))) {
    m_firsthand = m_cause;
  }
  return true;
}

void KeyLines::note_failed_test(const std::string& name, std::string_view line) {
  if (m_marked.size() <= k_most_marks && m_failed_tests.insert(name).second) {
    keep(line);
  }
}

// With its test's name, since tests that share a helper fail with the same lines.
void KeyLines::mark(std::string_view body) {
  if (m_marked.size() <= k_most_marks) {
    m_marked.insert(m_test + '\n' + without_noise(body));
  }
}

void KeyLines::keep(std::string_view line) {
  mark(without_prefix(line));
  m_secondhand = m_secondhand || has_any(lower(line), k_secondhand_signs);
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
  if (outcome == Outcome::timeout) {
    // Where a hung test happens to stand when it is killed varies, but an error before that does not.
    signature.marks.assign(m_cause.empty() ? 0 : 1, mark_of(m_cause));
    return signature;
  }
  for (const std::string& line : m_marked) {
    signature.marks.push_back(mark_of(line));
  }
  if (m_test_runs) {
    signature.marks.push_back(mark_of("ended in " + m_test));
  }
  const bool is_explained = m_secondhand ? !m_firsthand.empty() : !m_cause.empty() || m_pytest_explained;
  signature.vague = !is_explained || m_marked.size() > k_most_marks;
  if (signature.vague && m_output.size() <= k_most_output_bytes && sounds_like_error(m_output)) {
    signature.output = mark_of(m_output);
  }
  return signature;
}

}  // namespace proctor
