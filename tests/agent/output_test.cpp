#include <unistd.h>

#include <filesystem>

#include "agent/frameworks/frameworks.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/nvidia_smi.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

AttemptLog log_of(const Names& chunks) {
  AttemptLog log;
  REQUIRE(log.open("/dev/null"));
  for (const std::string& chunk : chunks) {
    log.write(chunk);
  }
  REQUIRE(log.close());
  return log;
}

Outcome catch2_outcome(int code, const std::string& output) {
  return judge_catch2({code}, log_of({output})).outcome;
}

}  // namespace

TEST_CASE("a flooded log keeps its head and tail within the limit") {
  const std::string path =
      (std::filesystem::temp_directory_path() / ("proctor-log-" + std::to_string(::getpid()))).string();
  AttemptLog log(1024);
  REQUIRE(log.open(path));
  log.write("first\n" + std::string(5000, 'x'));
  log.write("\nlast\n");
  REQUIRE(log.close());
  const std::string text = read_file(path).value();
  std::filesystem::remove(path);
  CHECK(text.size() <= 1024);
  CHECK(text.starts_with("first\n"));
  CHECK(text.ends_with("\nlast\n"));
  CHECK(contains(text, "4116 bytes are left out"));
}

TEST_CASE("a log that cannot be written says so") {
  AttemptLog log;
  REQUIRE(log.open("/dev/full"));
  log.write("x");
  CHECK(log.close().error().message == "cannot write the log: No space left on device");
}

TEST_CASE("metrics are read across chunks, and only when well formed") {
  const auto metrics =
      log_of({"proctor-met", "ric: copy 12.5 GB/s\r\n3: proctor-metric: bus 7\nproctor-metric: bad nan\n",
              "print('proctor-metric: quoted 1')\nproctor-metric: last 1e3"})
          .metrics();
  REQUIRE(metrics.size() == 3);
  CHECK(metrics[0].name == "copy");
  CHECK(metrics[0].value == 12.5);
  CHECK(metrics[0].unit == "GB/s");
  CHECK(metrics[1].name == "bus");
  CHECK(metrics[2].value == 1000);
}

TEST_CASE("Catch2 passes only with exit 0 and its own totals") {
  CHECK(catch2_outcome(0, "All tests passed (1 assertion in 1 test case)\n") == Outcome::passed);
  CHECK(catch2_outcome(0, "test cases: 1 | 1 failed as expected\n") == Outcome::passed);
  CHECK(catch2_outcome(0, "No tests ran\n") == Outcome::failed);
  CHECK(catch2_outcome(0, "test cases: 1 | 1 failed\n") == Outcome::failed);
  CHECK(catch2_outcome(23, "All tests passed (1 assertion in 1 test case)\n") == Outcome::failed);
  CHECK(catch2_outcome(4, "test cases: 1 | 1 skipped\n") == Outcome::skipped);
  CHECK(catch2_outcome(77, "SKIPPED: no FP8\n") == Outcome::skipped);
  CHECK(catch2_outcome(77, "a.cpp:3: FAILED:\nSKIPPED: no FP8\n") == Outcome::failed);
}

TEST_CASE("the error line passes over totals and notes") {
  CHECK(error_line("CUDA error 700\ncleaning up\ntest cases: 1 | 1 failed\n[proctor] left running: x\n") ==
        "CUDA error 700");
  CHECK(error_line("one\ntwo\n") == "two");
}

TEST_CASE("R9: a GPU without a memory figure is kept") {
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

}  // namespace proctor::testing
