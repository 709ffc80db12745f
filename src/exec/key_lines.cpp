#include "exec/key_lines.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_first_key_lines = 14;
constexpr size_t k_last_key_lines = 8;
constexpr size_t k_longest_key_line = 300;
constexpr size_t k_frame_lines = 4;
constexpr size_t k_block_lines = 6;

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

// torchrun puts "[rank3]: " before each line, and srun "3: ".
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
  const std::string_view body = without_rank(line);
  // Catch2 puts the test's name, which may speak of any error, under a rule.
  const bool is_title =
      std::exchange(m_title_follows, body.size() == 79 && body.starts_with("-----")) && !contains(body, ":");
  if (continue_traceback(line, body) || continue_block(line, body) || is_title) {
    return;
  }
  if (body.starts_with("E   ") || body.starts_with(">   ")) {  // pytest's explanation, and the line at fault
    if (!trim(body.substr(1)).empty()) {
      keep(line);
    }
  } else if (may_matter(body) && !is_bookkeeping(body)) {
    examine(line, body);
  }
}

bool KeyLines::continue_traceback(std::string_view line, std::string_view body) {
  if (!m_in_traceback) {
    return false;
  }
  if (body.find_first_not_of(" ^~") == std::string_view::npos || body.starts_with("Traceback (")) {
    return true;
  }
  if (body.starts_with(' ')) {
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
    propose(has_any(lower(body), k_device_signs) ? Kind::device : Kind::exception, body);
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
  return true;
}

void KeyLines::keep(std::string_view line) {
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

}  // namespace proctor
