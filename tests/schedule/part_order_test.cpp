#include "schedule/part_order.hpp"

#include <map>

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a_part_is_estimated_by_its_known_names_and_a_share_of_the_entry_for_the_rest") {
  const std::map<std::string, Seconds> known{{"a.py", Seconds(7)}};
  const auto estimates =
      estimate_parts({{"a.py", "b.py"}, {"c.py"}, {"d.py"}}, Seconds(8), [&](const std::string& name) {
        return known.contains(name) ? std::optional(known.at(name)) : std::nullopt;
      });
  CHECK(estimates == std::vector{Seconds(9), Seconds(2), Seconds(2)});
}

TEST_CASE("long_parts_move_to_the_front_and_the_others_keep_their_order") {
  CHECK(long_parts_first({Seconds(1), Seconds(20), Seconds(2), Seconds(30), Seconds(3), Seconds(1)}) ==
        std::vector<size_t>{3, 1, 0, 2, 4, 5});
}

TEST_CASE("parts_that_are_all_quick_or_alike_keep_their_order") {
  const std::vector<size_t> listed{0, 1, 2};
  CHECK(long_parts_first({Seconds(0), Seconds(0), Seconds(0.3)}) == listed);
  CHECK(long_parts_first({Seconds(10), Seconds(11), Seconds(12)}) == listed);
}

}  // namespace
}  // namespace proctor::testing
