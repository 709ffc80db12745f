#pragma once

// When two failures count as the same error.

#include <string>
#include <string_view>
#include <vector>

#include "run/analysis.hpp"
#include "run/attempt.hpp"

namespace proctor {

// "exit 1: AssertionError: 3 != 4"
std::string describe_failure(const Attempt& attempt);

// Masks what differs between two occurrences of one error: folders, addresses, times, line, rank and device
// numbers, and measurements. Other short numbers stay, since they are error codes more often than noise.
std::string without_noise(std::string_view text);

// What is kept of a failure to recognise it later.
struct ErrorPrint {
  std::string text;
  std::vector<std::string> cases;  // the pytest cases that ran and failed, sorted
  std::vector<std::string> marks;  // a digest for each failed case or key line, sorted
};

void fields(const auto& visit, ErrorPrint& print) {
  visit("text", print.text);
  visit("cases", print.cases);
  visit("marks", print.marks);
}

ErrorPrint print_of(const Attempt& failure);

// The same error only if all that went wrong `here` also went wrong `there`, so that an old failure cannot
// hide a new one in the same test.
Likeness compare_errors(const ErrorPrint& here, const ErrorPrint& there);

}  // namespace proctor
