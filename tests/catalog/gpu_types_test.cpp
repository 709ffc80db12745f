#include "catalog/gpu_types.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("spellings resolve to a base type, and devices fit by whole words") {
  const GpuTypes types;
  for (const auto& [spelling, base] : {std::pair{"DGX_H100", "H100"},
                                       {"H100_PCIe", "H100"},
                                       {"A100X", "A100"},
                                       {"DGX_B200", "B200"},
                                       {"B200_PCIe", "B200"},
                                       {"DGX_B300", "B300"},
                                       {"GH200", "GH200"},
                                       {"RTXPro6000", "RTXPro6000"}}) {
    CHECK(types.resolve(spelling)->name == base);
  }
  CHECK(types.resolve("G1") == nullptr);
  CHECK(types.named("A100")->fits("NVIDIA A100-SXM4-80GB"));
  CHECK_FALSE(types.named("A10")->fits("NVIDIA A100-SXM4-80GB"));
  CHECK_FALSE(types.named("B200")->fits("NVIDIA GB200"));
  CHECK(types.named("RTXPro6000")->fits("NVIDIA RTX PRO 6000 Blackwell Server Edition"));
}

}  // namespace
}  // namespace proctor::testing
