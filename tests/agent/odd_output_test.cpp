#include "agent/frameworks/frameworks.hpp"
#include "executor/slurm/commands.hpp"
#include "gpu/nvidia_smi.hpp"
#include "support/catch.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("garbled rows of nvidia-smi make no second GPU out of one") {
  const auto gpus = parse_gpu_rows(
      "0, GPU-a, A10, -1\n0, GPU-b, A10, 1\n1, GPU-a, A10, 1\n-1, GPU-c, A10, 1\n4294967298, GPU-d, A10, "
      "1\n");
  REQUIRE(gpus.size() == 1);
  CHECK(!gpus[0].memory_mib);
  CHECK(parse_user_rows("GPU-a, -1, x\nGPU-a, 4294967297, y\n").empty());
}

TEST_CASE("a job's id is spelled as squeue spells it") {
  CHECK(parse_submission({ExitStatus{}, "+042\n"}).value() == "42");
}

TEST_CASE("a blank line in GoogleTest's listing is no test") {
  CHECK(parse_gtest_listing("S.\n  a\n   \n") == std::vector<std::string>{"S.a"});
}

TEST_CASE("a stored number that does not fit makes its line unreadable") {
  CHECK(decode_reply(R"({"ready":{"sm":-2147483648}})"));
  for (const std::string number : {"1e300", "1.5", "4294967386", "-2147483649"}) {
    CHECK(!decode_reply(R"({"ready":{"sm":)" + number + "}}"));
  }
  CHECK(!decode_event(R"({"stage.finished":{"stage":-1}})"));
  CHECK(!decode_event(R"({"run.started":{"started_ms":1e300}})"));
}

TEST_CASE("a huge stored duration can be stored again") {
  const Event event = decode_event(R"({"run.finished":{"duration_s":1e308}})").value();
  CHECK(std::get<RunFinished>(decode_event(encode(event)).value()).duration ==
        std::get<RunFinished>(event).duration);
}

TEST_CASE("a deeply nested journal line is unreadable, and overflows no stack") {
  CHECK(!decode_reply(R"({"left":{"a":)" + repeated("[", 200'000) + repeated("]", 200'000) + R"(,"b":1}})"));
}

}  // namespace
}  // namespace proctor::testing
