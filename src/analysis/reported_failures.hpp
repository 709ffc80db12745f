#pragma once

#include <string>
#include <vector>

#include "record/record.hpp"
#include "waivers/failures.hpp"

namespace proctor {

// Returns each failure and timeout, except those of steps. If cases inside an entry failed, they are returned
// in place of the entry.
std::vector<ReportedFailure> failures_of_run(const RunRecord& run, const GpuTypes& types);

// Returns the failures whose error holds the text, in any letter case, or is the same error as the text apart
// from noise such as addresses. If no error fits, it returns those whose output holds the text.
std::vector<ReportedFailure> failures_with_error(const std::vector<ReportedFailure>& failures,
                                                 const std::string& text);

// Returns the first line of each distinct error, with the number of its failures, such as "'exit 1' (2)".
std::vector<std::string> distinct_errors(const std::vector<ReportedFailure>& failures);

}  // namespace proctor
