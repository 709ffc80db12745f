#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/kernel_bandwidth.hpp"

namespace kernels::testing {

TEST_CASE("kernel_bandwidth", "[gpu]") {
  require_gpu_for_e4m3();
  CHECK_NO_FAULTS(measure_kernel_bandwidth());
}

}  // namespace kernels::testing
