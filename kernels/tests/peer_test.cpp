#include "acceptance/measure/memory.hpp"
#include "acceptance/measure/survey.hpp"
#include "acceptance/report/text.hpp"
#include "acceptance/settings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace kernels::acceptance {
namespace {

using testing::test_size;

// Checks the path of every ordered pair, and moves each number of words along it. The speeds are those of the
// last number. They are not compared, because these tests may share their node.
Report check_pairs(const std::vector<std::size_t>& counts) {
  Report report = survey_node(testing::require_several_gpus());
  report.add(judge_paths(report, expected_nvlink()));
  for (Pair& pair : report.pairs) {
    INFO(subject_name({pair.from, pair.to}) << ", " << path_of(report, pair).name);
    for (const std::size_t count : counts) {
      Faults faults;
      REQUIRE_NOTHROW(faults = measure_pair(pair, count));
      for (const std::string& fault : faults) {
        report.add({{Severity::Fault, {pair.from, pair.to}, fault}});
      }
    }
  }
  testing::print_line(pair_table(report));
  CHECK_NO_FAULTS(objections(report));
  return report;
}

}  // namespace

TEST_CASE("peer_copies", "[multi_gpu]") {
  check_pairs({0, 1, test_size<std::size_t>((1 << 20) + 1, 515)});
}

TEST_CASE("peer_copy_bandwidth", "[multi_gpu]") {
  const Report report = check_pairs({test_size<std::size_t>(1 << 25, 256)});
  testing::report_speed("peer_copy.slowest_pair", lowest_speeds(report).at(Speed::PeerCopy), "GB/s");
}

}  // namespace kernels::acceptance
