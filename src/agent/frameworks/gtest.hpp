#pragma once

// The `gtest` framework, for GoogleTest. This header shows its pure parts to tests.

#include <string>
#include <string_view>
#include <vector>

#include "agent/frameworks/test_binary.hpp"

namespace proctor {

std::vector<std::string> parse_gtest_listing(std::string_view output);

// The argument that selects exactly `names` among the `known` tests, although GoogleTest reads some
// characters as wildcards.
std::string gtest_selection(const std::vector<std::string>& names, const std::vector<std::string>& known);

BinaryReport read_gtest_report(const BinaryEnding& ending);

}  // namespace proctor
