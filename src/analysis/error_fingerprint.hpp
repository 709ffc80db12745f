#pragma once

// When two failures count as the same error.

#include <string>
#include <string_view>
#include <vector>

#include "record/attempt.hpp"
#include "record/labels.hpp"

namespace proctor {

// "exit 1: AssertionError: 3 != 4"
std::string describe_failure(const Attempt& attempt);

// Masks what differs between two occurrences of one error: folders, addresses, times, line, rank and device
// numbers, and measurements. Other short numbers stay, since they are error codes more often than noise.
std::string without_noise(std::string_view text);

// A short digest of the text without its noise.
std::string mark_of(std::string_view text);

// What is kept of a failure to recognise it later. The lists are sorted.
struct ErrorFingerprint {
  std::string text;
  std::vector<std::string> cases;    // those of pytest, GoogleTest or Catch2 that ran and failed
  std::vector<std::string> marks;    // of how it ended and of its key lines, case by case
  std::vector<std::string> outputs;  // of all the output, where the key lines say too little
  bool unclear = false;              // nor does the output tell one error from another
};

void fields(const auto& visit, ErrorFingerprint& print) {
  visit("text", print.text);
  visit("cases", print.cases);
  visit("marks", print.marks);
  visit("outputs", print.outputs);
  visit("unclear", print.unclear);
}

// Of all that went wrong in these attempts, with the text of the last.
ErrorFingerprint error_fingerprint(const std::vector<const Attempt*>& failures);

// The same error only if all that went wrong `here` also went wrong `there`, so that an old failure cannot
// hide a new one in the same test.
Similarity compare_errors(const ErrorFingerprint& here, const ErrorFingerprint& there);

}  // namespace proctor
