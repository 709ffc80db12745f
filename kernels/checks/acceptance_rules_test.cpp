// Checks the rules and the text of node acceptance, on reports that are written out here.
#include <algorithm>
#include <cmath>

#include "acceptance/measure/gemm_problem.hpp"
#include "acceptance/report/neighbours.hpp"
#include "acceptance/report/paths.hpp"
#include "acceptance/report/text.hpp"
#include "reference/bfloat16.hpp"
#include "tests/support/catch.hpp"

namespace kernels::acceptance {
namespace {

// GPUs of one model, joined by PCIe.
Report node_of(int gpus, const std::string& model = "Card") {
  Report report;
  for (int from = 0; from < gpus; ++from) {
    report.gpus.push_back({model, 90, "bus" + std::to_string(from), Nvlinks{}});
    for (int to = 0; to < gpus; ++to) {
      if (to != from) {
        report.pairs.push_back({from, to, true, 0, false, "PXB"});
      }
    }
  }
  return report;
}

Report with_speeds(Speed speed, const std::vector<double>& values) {
  Report report = node_of(static_cast<int>(values.size()));
  report.pairs.clear();
  for (std::size_t gpu = 0; gpu < values.size(); ++gpu) {
    report.gpus[gpu].speeds[speed] = values[gpu];
  }
  return report;
}

void bridge(Report& report, int first, int second, int links) {
  for (Pair& pair : report.pairs) {
    if (std::minmax(pair.from, pair.to) == std::minmax(first, second)) {
      pair.direct_nvlinks = links;
      pair.uses_nvlink = true;
      report.gpus[pair.from].nvlinks->up += links;
    }
  }
}

std::string named(const Findings& findings, Severity severity = Severity::Fault) {
  std::string names;
  for (const Finding& finding : findings) {
    if (finding.severity == severity) {
      names += (names.empty() ? "" : ", ") + subject_name(finding.gpus);
    }
  }
  return names;
}

}  // namespace

TEST_CASE("a_gpu_fails_below_its_share_of_the_fastest_neighbour") {
  CHECK(named(judge_speeds(with_speeds(Speed::GemmBf16, {100, 91, 75, 96}))).empty());
  CHECK(named(judge_speeds(with_speeds(Speed::GemmBf16, {100, 91, 74, 96}))) == "GPU 2");
  CHECK(named(judge_speeds(with_speeds(Speed::DeviceCopy, {60, 100}))) == "GPU 0");
  CHECK(named(judge_speeds(with_speeds(Speed::GemmFp8, {50, 50, 100, 50}))) == "GPU 0, GPU 1, GPU 3");
}

TEST_CASE("host_copies_may_vary_more_but_half_a_link_fails") {
  Report report = with_speeds(Speed::HostToDevice, {55, 36, 28});
  CHECK(named(judge_speeds(report)) == "GPU 2");
  report.gpus[0].used_nearest_memory = true;
  CHECK(named(judge_speeds(report)).empty());
}

TEST_CASE("a_gpu_without_a_neighbour_is_not_compared_and_says_so") {
  CHECK(named(judge_speeds(with_speeds(Speed::GemmBf16, {1})), Severity::Note) == "GPU 0");
  Report report = with_speeds(Speed::GemmBf16, {100, 20, 100, 10, 5});
  report.gpus[1].model = report.gpus[3].model = "Smaller card";
  report.gpus[4].model = "Smallest card";
  CHECK(named(judge_speeds(report)) == "GPU 3");
  CHECK(named(judge_speeds(report), Severity::Note) == "GPU 4");
}

TEST_CASE("a_speed_that_is_no_number_neither_passes_nor_fails_others") {
  const Findings findings = judge_speeds(with_speeds(Speed::GemmBf16, {100, INFINITY, NAN, 0, 100}));
  CHECK(named(findings).empty());
  CHECK(named(findings, Severity::Untested) == "GPU 1, GPU 2, GPU 3");
}

TEST_CASE("pairs_are_compared_only_on_the_same_path") {
  Report report = node_of(4);
  bridge(report, 0, 1, 12);
  bridge(report, 2, 3, 12);
  for (Pair& pair : report.pairs) {
    const bool far = pair.from + pair.to == 3;
    pair.pcie_route = far ? "SYS" : "PXB";
    pair.speeds[Speed::PeerCopy] = pair.direct_nvlinks > 0 ? 260 : (far ? 9 : 24);
  }
  CHECK(judge_speeds(report).empty());
  report.pairs.back().speeds[Speed::PeerCopy] = 180;
  CHECK(named(judge_speeds(report)) == "GPU 3 -> GPU 2");
}

TEST_CASE("a_single_pair_is_compared_with_its_other_direction") {
  Report report = node_of(2);
  report.pairs[0].speeds[Speed::PeerRead] = 10;
  report.pairs[1].speeds[Speed::PeerRead] = 20;
  CHECK(named(judge_speeds(report)) == "GPU 0 -> GPU 1");
  CHECK(named(judge_speeds(report), Severity::Note) == "the node");
}

TEST_CASE("the_gpu_that_all_failed_pairs_share_is_named") {
  const auto failed = [](int from, int to) { return Finding{Severity::Fault, {from, to}, ""}; };
  CHECK(named(find_common_gpu({failed(0, 2), failed(2, 1), failed(3, 2)})) == "GPU 2");
  CHECK(find_common_gpu({failed(0, 2), failed(2, 0)}).empty());
  CHECK(find_common_gpu({failed(0, 1), failed(2, 3)}).empty());
}

TEST_CASE("only_sxm_models_always_have_nvlink") {
  for (const char* model : {"NVIDIA A100-SXM4-80GB", "NVIDIA H100 80GB HBM3", "NVIDIA H200", "NVIDIA H20-3e",
                            "NVIDIA B200", "NVIDIA GB200", "NVIDIA B300 SXM6 AC"}) {
    CAPTURE(model);
    CHECK(always_has_nvlink(model));
  }
  for (const char* model :
       {"NVIDIA A100 80GB PCIe", "NVIDIA A100-PCIE-40GB", "NVIDIA H100 NVL", "NVIDIA H200 NVL", "NVIDIA A10",
        "NVIDIA L40S", "NVIDIA GB10", "NVIDIA GeForce RTX 3090"}) {
    CAPTURE(model);
    CHECK_FALSE(always_has_nvlink(model));
  }
}

TEST_CASE("nvlink_is_expected_by_wiring_by_model_or_by_the_user") {
  const std::string both = "GPU 0 -> GPU 1, GPU 1 -> GPU 0";
  Report cards = node_of(2);
  CHECK(judge_paths(cards, ExpectNvlink::Auto).empty());
  CHECK(named(judge_paths(cards, ExpectNvlink::All)) == both);

  const Report board = node_of(2, "NVIDIA H200");
  CHECK(named(judge_paths(board, ExpectNvlink::Auto)) == both);
  CHECK(judge_paths(board, ExpectNvlink::None).empty());

  bridge(cards, 0, 1, 4);
  CHECK(judge_paths(cards, ExpectNvlink::All).empty());
  cards.pairs[0].peer_access = false;
  cards.pairs[1].uses_nvlink = false;
  CHECK(named(judge_paths(cards, ExpectNvlink::Auto)) == both);
}

TEST_CASE("a_gpu_with_fewer_links_than_its_model_fails") {
  Report report = node_of(5);
  report.gpus[4].model = "Card for the display";
  bridge(report, 0, 1, 12);
  bridge(report, 2, 3, 8);
  CHECK(named(judge_link_counts(report, ExpectNvlink::Auto)) == "GPU 2, GPU 3");
  CHECK(judge_link_counts(report, ExpectNvlink::None).empty());
}

TEST_CASE("a_card_without_links_beside_bridged_ones_is_not_blamed") {
  Report report = node_of(3);
  bridge(report, 0, 1, 12);
  CHECK(named(judge_link_counts(report, ExpectNvlink::Auto)).empty());
  CHECK(named(judge_link_counts(report, ExpectNvlink::Auto), Severity::Untested) == "GPU 2");
  CHECK(judge_link_counts(report, ExpectNvlink::Some).empty());
  CHECK(named(judge_link_counts(report, ExpectNvlink::All)) == "GPU 2");

  report.gpus[1].nvlinks->up = 8;
  report.pairs[0].peer_access = false;
  CHECK(named(judge_link_counts(report, ExpectNvlink::Some)) == "GPU 1");
  CHECK(named(judge_paths(report, ExpectNvlink::Some)) == "GPU 0 -> GPU 1");

  Report board = node_of(3, "NVIDIA H200");
  bridge(board, 0, 1, 6);
  CHECK(named(judge_link_counts(board, ExpectNvlink::Some)) == "GPU 2");
}

TEST_CASE("copies_through_the_host_are_not_compared") {
  Report report = node_of(2);
  report.pairs[0].peer_access = report.pairs[1].peer_access = false;
  report.pairs[0].speeds[Speed::PeerCopy] = 10;
  report.pairs[1].speeds[Speed::PeerCopy] = 20;
  CHECK(judge_speeds(report).empty());
}

TEST_CASE("bus_bandwidth_is_that_of_nccl_tests") {
  CHECK(algorithm_bandwidth(4'000'000'000, Seconds(0.5)) == 8);
  CHECK(bus_bandwidth(4'000'000'000, Seconds(0.5), 2) == 8);
  CHECK(bus_bandwidth(4'000'000'000, Seconds(0.5), 8) == 14);
}

TEST_CASE("block_scales_are_tiled_as_cublas_documents") {
  CHECK(tiled_scale_offset(0, 3, 8) == 3);
  CHECK(tiled_scale_offset(32, 0, 8) == 4);
  CHECK(tiled_scale_offset(1, 0, 8) == 16);
  CHECK(tiled_scale_offset(127, 3, 8) == 511);
  CHECK(tiled_scale_offset(0, 4, 8) == 512);
  CHECK(tiled_scale_offset(128, 0, 8) == 1024);
}

TEST_CASE("bfloat16_rounds_ties_to_even") {
  const auto rounded = [](float value) { return reference::from_bfloat16(reference::to_bfloat16(value)); };
  CHECK(reference::to_bfloat16(1) == 0x3F80);
  CHECK(rounded(257) == 256);
  CHECK(rounded(-259) == -260);
  CHECK(rounded(257.5F) == 258);
}

TEST_CASE("the_report_has_versions_tables_findings_and_metrics") {
  Report report = node_of(2);
  report.host = "node7";
  report.versions = {"580.65 (for CUDA 13.0)", "12.9", "2.28.9", "12.9.1"};
  bridge(report, 0, 1, 4);
  report.gpus[0].memory_share = 0.891;
  report.gpus[0].speeds = {{Speed::HostToDevice, 25.04}, {Speed::GemmBf16, 100}};
  report.gpus[1].speeds = {{Speed::GemmBf16, 40}};
  report.pairs[0].speeds = {{Speed::PeerCopy, 90}};
  report.all_reduce = {{16, Seconds(8e-6), Seconds(9e-6)}, {1 << 20, Seconds(1e-4), Seconds(2e-4)}};
  report.findings = {{Severity::Fault, {1}, "it is slow"}, {Severity::Note, {}, "a remark"}};
  CHECK(report_text(report) == R"(Node acceptance of node7
Driver 580.65 (for CUDA 13.0), CUDA 12.9, NCCL 2.28.9, cuBLASLt 12.9.1

GPU  Model  Arch   PCI address  NVLinks  Memory  e2m1  From host  To host  On device     BF16      FP8    NVFP4  Result
                                     up  tested             GB/s     GB/s       GB/s  TFLOP/s  TFLOP/s  TFLOP/s
0    Card   sm_90  bus0               4     89%     -       25.0        -          -    100.0        -        -      ok
1    Card   sm_90  bus1               4       -     -          -        -          -     40.0        -        -  FAILED

From  To  Path       Copy  Kernel read  Result
                     GB/s         GB/s
0     1   NVLink x4  90.0            -      ok
1     0   NVLink x4     -            -      ok

all_reduce  FP32 time  algbw  busbw  BF16 time  algbw  busbw
                   us   GB/s   GB/s         us   GB/s   GB/s
      16 B        8.0   0.00   0.00        9.0   0.00   0.00
     1 MiB      100.0  10.49  10.49      200.0   5.24   5.24

Note: a remark
FAULT: GPU 1 (bus1): it is slow
The node FAILED.
)");
  std::string metrics;
  for (const auto& [name, value, unit] : metrics_of(report)) {
    metrics += name + " " + fixed(value, 0) + " " + unit + "; ";
  }
  CHECK(metrics ==
        "node.host_to_device 25 GB/s; node.gemm_bf16 40 TFLOP/s; node.peer_copy 90 GB/s; "
        "node.all_reduce.latency 8 us; node.all_reduce.bus_bandwidth 10 GB/s; "
        "node.all_reduce_bf16.bus_bandwidth 5 GB/s; ");

  report.findings = {{Severity::Untested, {}, "no library"}};
  CHECK(objections(report) == "UNTESTED: no library\n");
  CHECK(report_text(report).ends_with("The node is NOT ACCEPTED: some checks could not run.\n"));
}

}  // namespace kernels::acceptance
