#pragma once

// The `gtest` framework, for GoogleTest. This header shows its pure parts to tests.

#include <string>
#include <string_view>
#include <vector>

#include "process/process.hpp"
#include "record/attempt.hpp"

namespace proctor {

std::vector<std::string> parse_gtest_listing(std::string_view output);

// The argument that selects exactly `name` among the `known` tests, although GoogleTest reads some characters
// as wildcards.
std::string gtest_selection(const std::string& name, const std::vector<std::string>& known);

Attempt judge_gtest(ExitStatus status, const std::string& xml_report, const std::string& skip_reason);

}  // namespace proctor
