#include "catalog/cluster_config.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a Slurm time has neither signs nor endless digits") {
  CHECK(!parse_slurm_time("+5"));
  CHECK(!parse_slurm_time("9000000000000000000-0"));
  CHECK(parse_slurm_time("365-00:00:00") == Seconds(365 * 86400));
}

}  // namespace
}  // namespace proctor::testing
