#pragma once

// Decides when two failures count as the same error.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/attempt_fields.hpp"
#include "record/labels.hpp"

namespace proctor {

// For example, "exit 1: AssertionError: 3 != 4"
std::string describe_failure(const Attempt& attempt);

// Masks what differs between two occurrences of one error: folders, addresses, times, line, rank and device
// numbers, and measurements. Other short numbers stay, since they are error codes more often than noise.
std::string without_noise(std::string_view text);

// A short digest of the text without its noise.
std::string mark_of(std::string_view text);

// The measured values that `mark_of` leaves out. Returns nothing if the text has none.
std::optional<Measurement> measurement_of(std::string_view text);

// Sorts the texts of errors into groups. An error joins the first group that began with the same error.
class ErrorGrouping {
 public:
  // Groups are numbered from 0, in the order in which they begin.
  size_t group_of(std::string_view error);
  size_t size() const { return m_values.size(); }

 private:
  std::multimap<std::string, size_t> m_groups;  // by the text without its noise
  std::vector<std::vector<double>> m_values;    // of each group's first error
};

// What is kept of a failure to recognise it later. The lists are sorted.
struct ErrorFingerprint {
  std::string text;
  std::vector<std::string> cases;    // the pytest, GoogleTest or Catch2 cases that ran and failed
  std::vector<std::string> marks;    // digests of each case's reason and key lines
  std::vector<std::string> outputs;  // digests of the whole output, where the key lines say too little
  bool unclear = false;              // not even the whole output tells one error from another
  std::vector<Measurement> measurements;
};

void fields(const auto& visit, ErrorFingerprint& fingerprint) {
  visit("text", fingerprint.text);
  visit("cases", fingerprint.cases);
  visit("marks", fingerprint.marks);
  visit("outputs", fingerprint.outputs);
  visit("unclear", fingerprint.unclear);
  visit("measurements", fingerprint.measurements);
}

// The fingerprint covers everything that went wrong in these attempts. Its text is that of the last one.
ErrorFingerprint error_fingerprint(const std::vector<const Attempt*>& failures);

// Returns a fingerprint that covers both failures, with the text of the later one.
ErrorFingerprint merge_errors(const ErrorFingerprint& earlier, ErrorFingerprint later);

// The error is the same only if all that went wrong `here` also went wrong `there`, so that an old failure
// cannot hide a new one in the same test. Each measured value must also be close to its counterpart there.
Similarity compare_errors(const ErrorFingerprint& here, const ErrorFingerprint& there);

}  // namespace proctor
