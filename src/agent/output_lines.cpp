#include "agent/output_lines.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_catch2_width = 79;

// These phrases are in lower case. Each must contain one of the four-letter pieces in `may_report_error`.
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

constexpr std::array k_exit_signs{"calledprocesserror", "childfailederror",   "processexitedexception",
                                  "returncode",         "exitcode",           "exit code",
                                  "exit status",        "segmentation fault", "fatal python error"};

// Packs four letters into one number, without regard to case.
constexpr std::uint32_t packed_letters(std::string_view four) {
  std::uint32_t packed = 0;
  for (const char c : four) {
    packed = packed << 8U | (static_cast<unsigned char>(c) | 0x20U);
  }
  return packed;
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

std::string_view after_number(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("0123456789"), text.size()));
}

}  // namespace

bool may_report_error(std::string_view line) {
  std::uint32_t recent = 0;
  for (const char c : line) {
    switch (recent = recent << 8U | (static_cast<unsigned char>(c) | 0x20U)) {
      case packed_letters("rror"):
      case packed_letters("fail"):
      case packed_letters("memo"):
      case packed_letters("allo"):
      case packed_letters("sert"):
      case packed_letters("nccl"):
      case packed_letters("tus_"):
      case packed_letters("ault"):
      case packed_letters("izer"):
      case packed_letters("nick"):
      case packed_letters("what"):
      case packed_letters("unde"):
      case packed_letters("most"):
      case packed_letters("meou"):
      case packed_letters("inat"):
        return true;
      default:
        break;
    }
  }
  return false;
}

bool reports_device_error(std::string_view line) {
  return has_any(lower(line), k_device_signs);
}

bool sounds_harmless(std::string_view line) {
  return has_any(lower(line), k_harmless_signs);
}

bool reports_crash(std::string_view line) {
  return has_any(lower(line), k_crash_signs);
}

bool reports_only_an_exit(std::string_view line) {
  return has_any(lower(line), k_exit_signs);
}

bool is_progress_line(std::string_view body) {
  return body.starts_with("[proctor]") || (body.size() > 11 && body[0] == '[' && body[11] == ']' &&
                                           (body[1] == ' ' || body[1] == '-' || body[1] == '='));
}

std::string_view ctest_result_in(std::string_view line) {
  const std::string_view rest = line.starts_with('\t') ? after_number(trim(line)) : "";
  const size_t end = rest.rfind(')');
  return rest.starts_with(" - ") && end != std::string_view::npos ? rest.substr(3, end - 2) : "";
}

bool is_catch2_rule(std::string_view body, char of) {
  return body.size() == k_catch2_width && body.find_first_not_of(of) == std::string_view::npos;
}

std::string_view without_prefix(std::string_view line) {
  return without_rank(without_rank(line));  // a launcher under CTest gives two prefixes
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

std::string error_line(std::string_view tail) {
  auto all = lines(tail);
  std::erase_if(all, is_ctest_line);
  std::ranges::transform(all, all.begin(), without_prefix);
  // The frameworks' totals and Proctor's own notes say that it failed, never why.
  std::erase_if(all, [](std::string_view line) {
    return line.starts_with("[") && (contains(line, "[proctor]") || contains(line, "  ]") ||
                                     contains(line, "==]") || contains(line, "--]"));
  });
  std::erase_if(all, [](std::string_view line) {
    return trim(line).empty() || line.starts_with("test cases: ") || line.starts_with("assertions: ") ||
           contains(line, " FAILED TEST");
  });
  for (auto line = all.rbegin(); line != all.rend(); ++line) {
    if (sounds_like_error(*line)) {
      return std::string(trim(*line));
    }
  }
  return all.empty() ? "" : std::string(trim(all.back()));
}

}  // namespace proctor
