#include "agent/frameworks/frameworks.hpp"

#include "agent/frameworks/catch2.hpp"
#include "agent/frameworks/gtest.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("each runner kind names its own framework") {
  for (const RunnerKind& kind : runner_kinds()) {
    CHECK(std::ranges::count(runner_kinds(), kind.name, &RunnerKind::name) == 1);
    CHECK(framework_of(kind).kind().name == kind.name);
  }
  CHECK(find_framework(RunnerKind{}.name) != nullptr);
  CHECK(find_framework("absent") == nullptr);
}

TEST_CASE("Catch2 passes only with exit 0 and its own totals") {
  const auto catch2_outcome = [](int code, const std::string& text) {
    Catch2Output output;
    for (const std::string_view line : lines(text)) {
      output.read(line);
    }
    return judge_catch2({code}, output, "").outcome;
  };
  CHECK(catch2_outcome(0, "All tests passed (1 assertion in 1 test case)\n") == Outcome::passed);
  CHECK(catch2_outcome(0, "test cases: 1 | 1 failed as expected\n") == Outcome::passed);
  CHECK(catch2_outcome(0, "No tests ran\n") == Outcome::failed);
  CHECK(catch2_outcome(0, "test cases: 1 | 1 failed\n") == Outcome::failed);
  CHECK(catch2_outcome(23, "All tests passed (1 assertion in 1 test case)\n") == Outcome::failed);
  CHECK(catch2_outcome(4, "test cases: 1 | 1 skipped\n") == Outcome::skipped);
  CHECK(catch2_outcome(77, "SKIPPED: no FP8\n") == Outcome::skipped);
  CHECK(catch2_outcome(77, "a.cpp:3: FAILED:\nSKIPPED: no FP8\n") == Outcome::failed);
}

TEST_CASE("a blank line in GoogleTest's listing is no test") {
  CHECK(parse_gtest_listing("S.\n  a\n   \n") == std::vector<std::string>{"S.a"});
  CHECK(parse_gtest_listing("S/0.  # TypeParam = int\n  a  # b  # GetParam() = 1\n") ==
        std::vector<std::string>{"S/0.a  # b"});
}

}  // namespace proctor::testing
