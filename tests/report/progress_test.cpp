#include "report/progress.hpp"

#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("a running test keeps its own name when its line is shortened") {
  const std::string stage = "DGX_H100-4_GPUs-PyTorch-DeepSeek-1";
  const std::string id = "accuracy/test_llm_api.py::TestDeepSeek::test_fp8[tp4-ep4]";
  CHECK(fit_test_name(stage, id, 100) == stage + "  " + id);
  CHECK(fit_test_name(stage, id, 60) == stage + "  ...::test_fp8[tp4-ep4]");
  CHECK(fit_test_name(stage, id, 40) == "DGX_H10...epSeek-1  ...test_fp8[tp4-ep4]");
  CHECK(fit_test_name(stage, id, 22) == "...::test_fp8[tp4-ep4]");
  CHECK(fit_test_name(stage, id, 13) == "test_...-ep4]");
  CHECK(fit_test_name("CPU", "./build/bin/kernels --shape a/b", 30) == "CPU  .../kernels --shape a/b");
  for (size_t width = 3; width < 100; ++width) {
    CHECK(fit_test_name(stage, id, width).size() <= width);
  }
}

}  // namespace proctor::testing
