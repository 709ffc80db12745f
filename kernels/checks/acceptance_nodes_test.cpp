// Runs node acceptance on emulated nodes of several shapes, and checks what the emulation refuses.
#include <algorithm>
#include <set>

#include "acceptance/cuda/matmul.hpp"
#include "acceptance/cuda/transfers.hpp"
#include "acceptance/measure/compute.hpp"
#include "acceptance/measure/memory.hpp"
#include "acceptance/report/text.hpp"
#include "acceptance/run.hpp"
#include "acceptance/unavailable.hpp"
#include "emulation/node.hpp"
#include "ops/memory.hpp"
#include "runtime/device.hpp"
#include "tests/support/catch.hpp"

namespace kernels::acceptance {
namespace {

using emulation::NodeModel;
using emulation::nvswitch_node;
using emulation::pcie_node;

constexpr GemmShape k_shape{256, 16, 128, 61, 7};

Report accept(const NodeModel& model) {
  const emulation::ScopedNode node(model);
  return accept_node();
}

std::string blamed(const Report& report) {
  std::set<std::vector<int>> subjects;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Fault) {
      subjects.insert(finding.gpus);
    }
  }
  std::string names;
  for (const std::vector<int>& gpus : subjects) {
    names += (names.empty() ? "" : ", ") + subject_name(gpus);
  }
  return names;
}

void expect(const NodeModel& model, const std::string& subjects, const std::string& words) {
  const Report report = accept(model);
  INFO(objections(report));
  CHECK(blamed(report) == subjects);
  CHECK(objections(report).find(words) != std::string::npos);
}

Faults multiply(const GemmProblem& problem) {
  Gpu gpu{};
  return sustain_gemm(gpu, problem, Seconds(0));
}

}  // namespace

TEST_CASE("one_gpu_passes_without_pairs_or_nvml") {
  NodeModel model = pcie_node(1);
  model.nvml_answers = false;
  const Report report = accept(model);
  CHECK_NO_FAULTS(objections(report));
  CHECK(report.gpus.at(0).speeds.size() == k_gpu_speeds.size());
  CHECK(report.all_reduce.empty());
}

TEST_CASE("more_gpus_than_one_may_have_peers_pass") {
  const Report report = accept(pcie_node(10));
  CHECK_NO_FAULTS(objections(report));
  CHECK(std::count_if(report.pairs.begin(), report.pairs.end(),
                      [](const Pair& pair) { return pair.speeds.contains(Speed::PeerRead); }) == 90);
}

TEST_CASE("each_chip_runs_the_formats_that_it_has") {
  const std::vector<int> architectures{75, 80, 89, 110, 130};
  NodeModel model = pcie_node(5);
  for (std::size_t gpu = 0; gpu < architectures.size(); ++gpu) {
    model.gpus[gpu] = {.name = "model " + std::to_string(gpu), .architecture = architectures[gpu]};
    model.gpus[gpu].speed = static_cast<double>(gpu + 1);
  }
  const Report report = accept(model);
  CHECK_NO_FAULTS(objections(report));
  std::string formats;
  for (const Gpu& gpu : report.gpus) {
    for (const Speed speed : {Speed::GemmBf16, Speed::GemmFp8, Speed::GemmNvfp4}) {
      formats += gpu.speeds.contains(speed) ? std::string(names_of(speed).heading) + " " : "";
    }
    formats += gpu.converts_e2m1.value_or(false) ? "e2m1; " : "; ";
  }
  CHECK(formats == "; BF16 ; BF16 FP8 ; BF16 FP8 NVFP4 e2m1; BF16 FP8 NVFP4 e2m1; ");
}

TEST_CASE("a_narrow_host_link_is_named") {
  NodeModel model = pcie_node(2);
  model.gpus[0].host_link_speed = 0.5;
  expect(model, "GPU 0", "the copy to the host is slow: 12.5 GB/s is 50% of the 25.0 of GPU 1");
}

TEST_CASE("a_slow_link_is_named") {
  NodeModel model = nvswitch_node(3);
  model.links[2][1].speed = 0.7;
  expect(model, "GPU 2 -> GPU 1", "the kernel's peer read is slow");
}

TEST_CASE("one_nvlink_that_is_down_is_named") {
  NodeModel model = nvswitch_node(3);
  model.gpus[1].switch_links = 17;
  expect(model, "GPU 1", "NVLinks are down: it has 17 up, and GPU 0 has 18");
}

TEST_CASE("a_gpu_that_fell_back_to_pcie_is_named") {
  NodeModel model = nvswitch_node(3);
  model.gpus[2].switch_links = 0;
  expect(model, "GPU 0 -> GPU 2, GPU 1 -> GPU 2, GPU 2, GPU 2 -> GPU 0, GPU 2 -> GPU 1",
         "the path is PCIe (PXB), but NVLink is expected: GPU 0 is joined to an NVSwitch");
}

TEST_CASE("a_link_that_breaks_a_kernel_is_named_and_ends_the_run") {
  NodeModel model = nvswitch_node(3);
  model.links[1][0].breaks_kernels = true;
  expect(model, "GPU 1 -> GPU 0", "cudaErrorNvlinkUncorrectable");
}

TEST_CASE("a_lost_gpu_fails_the_node") {
  NodeModel model = pcie_node(1);
  model.lost_gpus = 1;
  expect(model, "the node", "the GPU that nvidia-smi numbers 1: it has fallen off the bus");
}

TEST_CASE("a_check_that_cannot_run_blames_no_gpu_and_does_not_pass") {
  NodeModel model = pcie_node(2);
  model.nvml_answers = false;
  expect(model, "", "UNTESTED: NVLink was not checked");
  model = pcie_node(1);
  model.gpus[0].architecture = 100;
  model.cublaslt_has_nvfp4 = false;
  expect(model, "", "the NVFP4 GEMM could not be checked: cuBLASLt 13.0.0 refuses it");
}

TEST_CASE("a_gpu_that_only_the_driver_sees_is_not_accepted") {
  NodeModel model = pcie_node(1);
  model.hidden_gpus = 1;
  expect(model, "", "UNTESTED: only 1 of the node's 2 GPUs are visible to CUDA");
}

TEST_CASE("mig_instances_are_neither_accepted_nor_blamed") {
  NodeModel model = nvswitch_node(2);
  model.gpus[0].name = model.gpus[1].name = "NVIDIA H100 80GB HBM3 MIG 1g.10gb";
  model.links[0][1].peer_access = model.links[1][0].peer_access = false;
  expect(model, "", "UNTESTED: GPU 1 (0000:1A:00.0): it is a MIG instance");
}

TEST_CASE("memory_that_others_hold_is_no_fault") {
  NodeModel model = pcie_node(2);
  model.gpus[1].free_bytes = 1024;
  expect(model, "", "GPU 1 (0000:1A:00.0): the copies on the device could not be checked: cudaMalloc failed");
}

TEST_CASE("links_that_sleep_are_up") {
  NodeModel model = nvswitch_node(2);
  model.gpus[1].links_sleep = true;
  CHECK_NO_FAULTS(objections(accept(model)));
  model.gpus[1].switch_links = 17;
  expect(model, "GPU 1", "NVLinks are down: it has 17 up");
}

TEST_CASE("a_node_that_does_not_open_says_why") {
  NodeModel model = nvswitch_node(3);
  model.gpus[1].opens = false;
  CHECK_THROWS_WITH(accept(model),
                    Catch::Matchers::StartsWith("device 1 does not open: cudaSetDevice failed"));
  model.fabric_is_ready = false;
  const emulation::ScopedNode node(model);
  CHECK_THROWS_WITH(device_count(), Catch::Matchers::EndsWith("nvidia-fabricmanager to be running)"));
}

TEST_CASE("a_wrong_sum_is_named") {
  NodeModel model = pcie_node(2);
  // The lowest bit of an input is lost when the sum is rounded, so only that GPU's own output is wrong.
  model.gpus[1].stuck_byte = 10000;
  expect(model, "GPU 1", "GPU 1 (0000:1A:00.0): it received a wrong sum from all_reduce of 16 KiB");
  model.gpus[1].stuck_byte = 10003;
  expect(model, "the node, GPU 1", "FAULT: every GPU received a wrong sum from all_reduce of 16 KiB");
}

TEST_CASE("a_bit_that_flips_in_any_one_copy_is_found") {
  const std::vector<std::string> copies{"the copy on the device", "the copy from the host",
                                        "the copy to the host", "the peer copy"};
  for (int copy = 0; copy < 2 * std::ssize(copies); ++copy) {
    NodeModel model = pcie_node(2);
    model.gpus[0].corrupt_copy = copy + 1;
    const emulation::ScopedNode node(model);
    Gpu gpu{};
    Pair pair{0, 1, true};
    std::string found;
    for (const Faults& faults :
         {measure_device_copy(gpu), measure_host_copies(gpu), measure_pair(pair, 64)}) {
      for (const std::string& fault : faults) {
        found += fault.substr(0, fault.find(':'));
      }
    }
    CHECK(found == copies[copy / 2] + " is wrong in repeat " + std::to_string(copy % 2 + 1));
  }
}

TEST_CASE("a_bit_that_flips_in_any_one_product_is_found") {
  const GemmProblem problem = make_gemm_problem(GemmFormat::Bf16, k_shape);
  for (int product = 1; product <= 4; ++product) {
    NodeModel model = pcie_node(1);
    model.gpus[0].corrupt_product = product;
    const emulation::ScopedNode node(model);
    Gpu gpu{};
    CHECK(sustain_gemm(gpu, problem, Seconds(25e-9)) ==
          Faults{"the BF16 GEMM is wrong: in 4 products, 1 of the groups of four elements differed from the "
                 "reference; the first starts at row 252, column 15"});
  }
}

TEST_CASE("the_emulated_cublaslt_wants_tiled_scales_and_aligned_columns") {
  const emulation::ScopedNode node(pcie_node(1));
  GemmProblem problem = make_gemm_problem(GemmFormat::Nvfp4, k_shape);
  CHECK(multiply(problem).empty());

  const std::vector<std::uint8_t> tiled = problem.a.scales;
  const std::size_t blocks = k_shape.k / 16;
  for (std::size_t index = 0; index < tiled.size(); ++index) {
    problem.a.scales[index] = tiled[tiled_scale_offset(index / blocks, index % blocks, blocks)];
  }
  CHECK(multiply(problem).size() == 1);

  problem.b.scales.resize(k_shape.n * blocks);
  CHECK_THROWS_AS(multiply(problem), Unavailable);
  CHECK_THROWS_AS(multiply(make_gemm_problem(GemmFormat::Fp8, {256, 16, 72, 61, 7})), Unavailable);
}

TEST_CASE("an_emulated_kernel_reads_a_peer_only_with_peer_access") {
  const emulation::ScopedNode node(pcie_node(2));
  const Buffer<std::uint64_t> source(2);
  const DeviceScope scope(1);
  const Buffer<std::uint64_t> target(2);
  {
    const PeerAccess access(0, 1);
    CHECK_NOTHROW(copy_words(source.data(), 2, target.data()));
  }
  CHECK_THROWS(copy_words(source.data(), 2, target.data()));
}

}  // namespace kernels::acceptance
