#include "agent/attempt_log.hpp"

#include <unistd.h>

#include <filesystem>

#include <cmath>
#include "agent/output_lines.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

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

TEST_CASE("metrics are read across chunks, but not from source code") {
  const auto metrics =
      log_of({"proctor-met", "ric: copy 12.5 GB/s\r\n3: proctor-metric: bus 7\nproctor-metric: bad nan\n",
              "print('proctor-metric: quoted 1')\nproctor-metric: last 1e3"})
          .metrics();
  REQUIRE(metrics.size() == 4);
  CHECK(metrics[0].name == "copy");
  CHECK(metrics[0].value == 12.5);
  CHECK(metrics[0].unit == "GB/s");
  CHECK(metrics[1].name == "bus");
  CHECK(std::isnan(metrics[2].value));
  CHECK(metrics[3].value == 1000);
}

TEST_CASE("the error line passes over totals and notes") {
  CHECK(error_line("CUDA error 700\ncleaning up\ntest cases: 1 | 1 failed\n[proctor] left running: x\n") ==
        "CUDA error 700");
  CHECK(error_line("one\ntwo\n") == "two");
}

}  // namespace proctor::testing
