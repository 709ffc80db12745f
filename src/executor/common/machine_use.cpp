#include "executor/common/machine_use.hpp"

#include <algorithm>

namespace proctor {

bool uses_this_machine(const ExecutorType& executor, const OperatorSettings& settings) {
  return !executor.info().remote ||
         std::ranges::count(executor.clusters(settings), ClusterKind::local, &ClusterSpec::kind) > 0;
}

Inventory inventory_for_evidence(const ExecutorType& executor, const Inventory& machine) {
  return executor.info().remote ? Inventory{.declared = machine.declared} : machine;
}

}  // namespace proctor
