#pragma once

#include <string>
#include <vector>

#include "app/use_case.hpp"

namespace proctor {

// Replaces a `-` among the tests by the lines of standard input, except blank lines and comments. Fails if
// there is no such line, so that an empty pipe never stands for every test.
UseCaseResult<void> read_piped_tests(std::vector<std::string>& tests);

}  // namespace proctor
