#include "acceptance/settings.hpp"

#include <cstdlib>
#include <stdexcept>

#include "tests/support/harness.hpp"

namespace kernels::acceptance {

ExpectNvlink expected_nvlink() {
  const char* variable = std::getenv("PROCTOR_EXPECT_NVLINK");
  const std::string text = variable != nullptr ? variable : "auto";
  if (text == "auto") {
    return ExpectNvlink::Auto;
  }
  if (text == "some") {
    return ExpectNvlink::Some;
  }
  if (text == "all") {
    return ExpectNvlink::All;
  }
  if (text == "none") {
    return ExpectNvlink::None;
  }
  throw std::runtime_error("PROCTOR_EXPECT_NVLINK is '" + text + "'; expected auto, some, all or none");
}

Seconds gemm_time() {
  return Seconds(testing::number_setting("PROCTOR_GEMM_S", 30, 600, "seconds, up to 600"));
}

}  // namespace kernels::acceptance
