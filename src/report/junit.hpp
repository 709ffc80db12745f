#pragma once

#include <string>

#include "record/record.hpp"

namespace proctor {

// A suite for each stage, and a test case for each test or inner case. A result that is missing is an
// <error>, never <skipped>, since readers of JUnit count a skip as green.
std::string junit_xml(const RunRecord& run);

}  // namespace proctor
