#include "executor/cluster/time_limit.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a time limit leaves room for one test to reach its own timeout") {
  const PlannedTest measured{.timeout = Seconds(600), .estimate = Seconds(50)};
  const PlannedTest unknown{.timeout = Seconds(3600)};
  CHECK(job_time_limit({&measured, &measured}, Seconds(0)) == Seconds(200 + 500 + 120));
  CHECK(job_time_limit(std::vector(100, &unknown), Seconds(0)) == Seconds(3 * 3600 + 120));
}

}  // namespace proctor::testing
