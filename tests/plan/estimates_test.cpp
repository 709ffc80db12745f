#include "plan/estimates.hpp"

#include "support/catch.hpp"

namespace proctor {

TEST_CASE("a pytest entry's estimate adds up the durations of its cases") {
  Durations durations;
  durations.set("tests/unit/test_a.py::test_x[1]", Seconds(1));
  durations.set("tests/unit/test_a.py::test_x[2]", Seconds(2));
  durations.set("tests/unit/test_a.py::test_xy", Seconds(4));
  durations.set("unit/test_b.py::test_x", Seconds(8));
  durations.set("test_c.py::test_x", Seconds(16));
  durations.set("test_c.py", Seconds(32));
  const Runner runner{.kind = {.name = "pytest", .has_node_ids = true}, .dir = "./tests/unit"};
  CHECK(estimate_of(durations, "test_a.py::test_x", runner) == Seconds(3));
  CHECK(estimate_of(durations, "test_a.py test_b.py", runner) == Seconds(15));
  CHECK(estimate_of(durations, "test_c.py", runner) == Seconds(32));
  CHECK(estimate_of(durations, "*", {.kind = runner.kind}) == Seconds(31));
  CHECK_FALSE(estimate_of(durations, "test_d.py", runner));
  CHECK_FALSE(estimate_of(durations, "test_a.py", Runner{}));
}

}  // namespace proctor
