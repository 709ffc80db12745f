#include "agent/protocol.hpp"

#include "support/catch.hpp"
#include "support/repeated.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a stored number that does not fit makes its line unreadable") {
  CHECK(decode_reply(R"({"ready":{"sm":-2147483648}})"));
  for (const std::string number : {"1e300", "1.5", "4294967386", "-2147483649"}) {
    CHECK(!decode_reply(R"({"ready":{"sm":)" + number + "}}"));
  }
}

TEST_CASE("a deeply nested journal line is unreadable, and overflows no stack") {
  CHECK(!decode_reply(R"({"left":{"a":)" + repeated("[", 200'000) + repeated("]", 200'000) + R"(,"b":1}})"));
}

TEST_CASE("a result in a journal of version 1 is read as an attempt that is already judged") {
  const auto reply = decode_reply(
      R"({"done":{"attempt":{"outcome":"xfailed","cases":[{"id":"t::a","outcome":"xfailed"}]},"blamed_node":"n2"}})");
  const AttemptReport report = std::get<TestDone>(reply.value()).report;
  CHECK(judge_attempt(report, "t", {}).cases.at(0).outcome == Outcome::xfailed);
  CHECK(blamed_node(report) == "n2");
}

}  // namespace
}  // namespace proctor::testing
