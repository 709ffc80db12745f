#include "base/time.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("durations read well at every scale") {
  CHECK(format_duration(Seconds(0.254)) == "0.25s");
  CHECK(format_duration(Seconds(30)) == "30s");
  CHECK(format_duration(Seconds(59.7)) == "1m 00s");
  CHECK(format_duration(Seconds(10800)) == "3h 00m");
}

}  // namespace
}  // namespace proctor::testing
