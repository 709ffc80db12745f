#include "report/gpu_usage.hpp"

#include "support/catch.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

constexpr long long k_card_mib = 80LL * 1024;

Attempt measured_attempt(double start, double seconds, std::vector<int> gpus,
                         std::optional<long long> peak_mib) {
  Attempt attempt{.outcome = Outcome::passed, .started = Seconds(start), .duration = Seconds(seconds)};
  attempt.gpu_count = static_cast<int>(gpus.size());
  attempt.gpus = std::move(gpus);
  attempt.peak_memory_mib = peak_mib;
  attempt.device_memory_mib = k_card_mib;
  return attempt;
}

GpuUsage usage_on_two_gpus(const std::vector<PlayedTest>& tests) {
  return gpu_usage(played_run({.gpus = {"A", "B"}, .gpu_indices = {0, 1}}, tests)).value();
}

TEST_CASE("tests that share a GPU count once towards its utilisation") {
  const GpuUsage usage = usage_on_two_gpus({{"a", {measured_attempt(0, 10, {0}, {})}},
                                            {"b", {measured_attempt(0, 10, {0}, {})}},
                                            {"c", {measured_attempt(0, 5, {1}, {})}}});
  CHECK(describe_utilisation(usage) == "GPUs 75% busy: 15s of GPU time in tests, 5s idle");
  CHECK(usage.rules.empty());
}

TEST_CASE("a job whose tests ran side by side is measured GPU by GPU") {
  std::vector<PlayedTest> tests{{"narrow", {measured_attempt(0, 6, {1}, {})}},
                                {"whole", {measured_attempt(6, 4, {}, {})}}};
  tests[0].attempts[0].place = tests[1].attempts[0].place = "job 3 on n1";
  const RunRecord run = played_run({.executor = {"slurm", "Slurm", true}}, tests);
  CHECK(gpu_usage(run)->utilisation() == 0.7);
  CHECK(timeline_of(run).tracks.at(1).name == "job 3, GPU 1");
}

TEST_CASE("the suggested rules are ranked by the GPU time that they save") {
  Attempt wide = measured_attempt(0, 100, {0, 1}, 70 * 1024);
  wide.gpus_used = 1;
  const GpuUsage usage = usage_on_two_gpus({{"small: [a]", {measured_attempt(100, 240, {0}, 2048)}},
                                            {"wide", {wide}},
                                            {"large", {measured_attempt(100, 240, {1}, 40 * 1024)}}});
  CHECK(rules_yaml(usage) == R"(resources:
  - {test: "small: [a]", stages: [H100-X], gpus: 1, gpu_memory_gib: 3}  # saves 3m 50s
  - {test: wide, stages: [H100-X], gpus: 1}  # saves 1m 40s
)");
  CHECK(usage.peaks.front().test == TestRef{0, 1});
}

TEST_CASE("no rule is suggested for a test that failed, measures its speed, or shares already") {
  Attempt failed = measured_attempt(0, 10, {0}, 100);
  failed.outcome = Outcome::failed;
  Attempt benchmark = measured_attempt(10, 10, {0}, 100);
  benchmark.metrics = {{"bandwidth", 1}};
  Attempt shared = measured_attempt(20, 10, {0}, 100);
  shared.shareable = true;
  shared.memory_mib = 1024;
  CHECK(usage_on_two_gpus({{"failed", {failed}}, {"benchmark", {benchmark}}, {"shared", {shared}}})
            .rules.empty());
}

TEST_CASE("a rule for one file of a split entry names that file's cases") {
  Attempt part = measured_attempt(0, 10, {0}, 100);
  part.cases = {{.id = "unit/test_a.py::test_x", .outcome = Outcome::passed}};
  RunRecord run = played_run({.gpus = {"A"}, .gpu_indices = {0}}, {{"*", {part}}});
  CHECK(gpu_usage(run)->rules.empty());
  run.stages[0].tests[0].parts = {{"unit/test_a.py"}};
  run.stages[0].tests[0].attempts[0].part = 1;
  CHECK(gpu_usage(run)->rules.at(0).test == "unit/test_a.py::*");
  CHECK(gpu_usage(run)->peaks.at(0).name == "unit/test_a.py");
  run.stages[0].tests[0].id = "unit/test_a.py";  // it may not be split, and then no case's id would match
  CHECK(gpu_usage(run)->rules.at(0).test == "unit/test_a.py");
  run.stages[0].header.gpu = "all";
  CHECK(gpu_usage(run)->rules.empty());
}

}  // namespace
}  // namespace proctor::testing
