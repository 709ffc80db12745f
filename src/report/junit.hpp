#pragma once

#include <string>

#include "record/record.hpp"

namespace proctor {

// Writes a test suite for each stage, and a test case for each test or for each of its cases. A missing
// result is an <error>, never <skipped>, because JUnit readers count a skip as a success.
std::string junit_xml(const RunRecord& run);

}  // namespace proctor
