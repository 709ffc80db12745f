// Each test plants a fault in an emulated node, and expects acceptance to name it and nothing else.
#include "acceptance/report/text.hpp"
#include "acceptance/run.hpp"
#include "emulation/node.hpp"
#include "tests/support/catch.hpp"

namespace kernels::acceptance {
namespace {

std::string objections_to(const emulation::NodeModel& model) {
  const emulation::ScopedNode node(model);
  return objections(accept_node());
}

}  // namespace

TEST_CASE("node_acceptance_planted_slow_gpu_is_named", "[acceptance]") {
  auto model = emulation::nvswitch_node(2);
  model.gpus[0].architecture = model.gpus[1].architecture = 90;
  model.gpus[1].speed = 0.5;
  CHECK(
      objections_to(model) ==
      "FAULT: GPU 1 (0000:1A:00.0): the copy on the device is slow: 500.0 GB/s is 50% of the 1000.0 of GPU 0 "
      "(at least 75% is required)\n"
      "FAULT: GPU 1 (0000:1A:00.0): the BF16 GEMM is slow: 50.0 TFLOP/s is 50% of the 100.0 of GPU 0 "
      "(at least 75% is required)\n"
      "FAULT: GPU 1 (0000:1A:00.0): the FP8 GEMM is slow: 100.0 TFLOP/s is 50% of the 200.0 of GPU 0 "
      "(at least 75% is required)\n");
}

TEST_CASE("node_acceptance_planted_flipped_bit_is_named", "[acceptance]") {
  auto model = emulation::nvswitch_node(2);
  model.gpus[1].stuck_byte = 800002;
  const std::string found = objections_to(model);
  CHECK(found.starts_with("FAULT: GPU 1 (0000:1A:00.0): memory does not keep what was written: 1 of "));
  CHECK(found.ends_with("the first is word 100000, which should be 0x0 and is now 0x10000\n"));
  CHECK(found.find('\n') == found.size() - 1);
}

TEST_CASE("node_acceptance_planted_dead_link_is_named", "[acceptance]") {
  auto model = emulation::nvswitch_node(3);
  model.links[0][2].peer_access = model.links[2][0].peer_access = false;
  const std::string reason =
      ": the path is through the host (PXB), but NVLink is expected: the driver reports NVLink between "
      "them\n";
  CHECK(objections_to(model) == "FAULT: GPU 0 -> GPU 2" + reason + "FAULT: GPU 2 -> GPU 0" + reason);
}

}  // namespace kernels::acceptance
