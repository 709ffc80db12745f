#pragma once

// What this machine and its GPUs have to do with the tests of an executor.

#include "executor/common/executor_type.hpp"

namespace proctor {

// True if some tests may run on this machine.
bool uses_this_machine(const ExecutorType& executor, const OperatorSettings& settings);

// The inventory that fingerprints are made from. In a fleet a test may run elsewhere, so this machine's GPUs
// say nothing about it, except that they may have been declared.
Inventory inventory_for_evidence(const ExecutorType& executor, const Inventory& machine);

}  // namespace proctor
