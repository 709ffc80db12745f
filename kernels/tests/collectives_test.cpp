#include "tests/support/catch.hpp"
#include "tests/support/launchers.hpp"
#include "tests/support/scenarios.hpp"

namespace kernels::testing {

// Each scenario becomes two tests, because a stage starts either one process or one process per rank.
#define COLLECTIVE_TEST_CASES(name, scenario)              \
  TEST_CASE(name "_in_one_process", "[multi_gpu]") {       \
    CHECK_NO_FAULTS(in_one_process(scenario));             \
  }                                                        \
  TEST_CASE(name "_across_processes", "[multi_process]") { \
    CHECK_NO_FAULTS(as_one_process_per_rank(scenario));    \
  }

COLLECTIVE_TEST_CASES("all_reduce", check_all_reduce)
COLLECTIVE_TEST_CASES("all_gather", check_all_gather)
COLLECTIVE_TEST_CASES("reduce_scatter", check_reduce_scatter)
COLLECTIVE_TEST_CASES("broadcast", check_broadcast)
COLLECTIVE_TEST_CASES("expert_dispatch_and_combine", check_expert_exchange)
COLLECTIVE_TEST_CASES("bus_bandwidth", measure_bus_bandwidth)

}  // namespace kernels::testing
