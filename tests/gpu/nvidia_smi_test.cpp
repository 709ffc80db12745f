#include "gpu/nvidia_smi.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a GPU without a memory figure is kept") {
  const auto gpus =
      parse_gpu_rows("WARNING: infoROM is corrupted\n0, GPU-ab12, NVIDIA GB10, [N/A], 12.1\r\n");
  REQUIRE(gpus.size() == 1);
  CHECK(gpus[0].token == "GPU-ab12");
  CHECK(gpus[0].sm() == 121);
  CHECK_FALSE(gpus[0].memory_mib);
}

TEST_CASE("CUDA_VISIBLE_DEVICES is read as CUDA reads it") {
  const auto all = parse_gpu_rows("0, GPU-aa, A10, 1\n1, GPU-ab, A10, 1\n2, GPU-c, A10, 1\n");
  const auto tokens = [&](const char* visible) {
    Diagnostics diagnostics;
    Names found;
    for (const Gpu& gpu : visible_gpus(all, visible, diagnostics)) {
      found.push_back(gpu.token);
    }
    return join(found, " ") + (diagnostics.all().empty() ? "" : " (warned)");
  };
  CHECK(tokens("2, 0") == "2 0");
  CHECK(tokens("GPU-ab,2,1") == "GPU-ab 2");
  CHECK(tokens("0,2,-1,1") == "0 2");
  CHECK(tokens("0,GPU-a,2") == "0 (warned)");
  CHECK(tokens("MIG-1,MIG-2") == "MIG-1 MIG-2");
  CHECK(tokens("").empty());
}

TEST_CASE("garbled rows of nvidia-smi make no second GPU out of one") {
  const auto gpus = parse_gpu_rows(
      "0, GPU-a, A10, -1\n0, GPU-b, A10, 1\n1, GPU-a, A10, 1\n-1, GPU-c, A10, 1\n4294967298, GPU-d, A10, "
      "1\n");
  REQUIRE(gpus.size() == 1);
  CHECK(!gpus[0].memory_mib);
  CHECK(parse_user_rows("GPU-a, -1, x\nGPU-a, 4294967297, y\n").empty());
}

}  // namespace proctor::testing
