#include "tests/support/memory_share.hpp"

#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "tests/support/harness.hpp"

namespace kernels::testing {

std::size_t bytes_to_test() {
  const double minimum = number_setting("PROCTOR_MEMORY_MIN_PERCENT", 50, 100, "a percentage above 0");
  const DeviceInfo device = describe_current_device();
  // If the GPU shares the host's memory, as on a GB10, the system needs a larger reserve.
  const std::size_t bytes = device.free_bytes / 10 * (device.shares_host_memory ? 8 : 9);
  const double percent = 100 * static_cast<double>(bytes) / static_cast<double>(device.total_bytes);

  std::ostringstream share;
  share << std::fixed << std::setprecision(1) << percent << "% of the memory of device " << current_device()
        << " (" << (bytes >> 20) << " of " << (device.total_bytes >> 20) << " MiB)";
  if (percent < minimum) {
    share << std::defaultfloat << std::setprecision(6) << ", and the minimum is " << minimum << "%";
    throw std::runtime_error("the test could cover only " + share.str() +
                             "; end the processes that hold the rest, or lower PROCTOR_MEMORY_MIN_PERCENT");
  }
  print_line("testing " + share.str());
  return bytes;
}

}  // namespace kernels::testing
