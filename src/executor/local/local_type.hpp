#pragma once

#include "executor/common/executor_type.hpp"

namespace proctor {

// Runs tests on this machine.
const ExecutorType& local_executor_type();

}  // namespace proctor
