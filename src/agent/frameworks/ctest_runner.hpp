#pragma once

#include <memory>

#include "agent/framework.hpp"

namespace proctor {

// Starts each test's own process, as CTest would. CTest itself only lists the tests.
std::unique_ptr<EntryRunner> make_ctest_runner(Supervisor& supervisor);

}  // namespace proctor
