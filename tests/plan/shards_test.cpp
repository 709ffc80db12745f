#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "support/project.hpp"
#include "support/property.hpp"

namespace proctor::testing {
namespace {

using Shards = std::vector<std::set<std::string>>;

Shards shards_of(const Names& entries, int count, const std::string& durations,
                 const std::string& waives = "") {
  const Catalog catalog =
      load({.stages = "- {name: A10-X, list: plain, shards: " + std::to_string(count) + "}",
            .plain = join(entries, "\n"),
            .waives = waives,
            .durations = durations});
  Shards shards;
  for (const PlannedStage& stage : plan_of(catalog).stages) {
    const Names ids = test_ids(stage);
    REQUIRE(shards.emplace_back(ids.begin(), ids.end()).size() == ids.size());
  }
  return shards;
}

}  // namespace

TEST_CASE("with more shards than tests, the last is empty") {
  CHECK(shards_of({"a", "b"}, 3, "") == Shards{{"a"}, {"b"}, {}});
}

TEST_CASE("shards follow the weights, in any list order") {
  Names entries{"a", "b", "c"};
  do {
    CHECK(shards_of(entries, 2, R"({"a": 1, "b": 9, "c": 5})") == Shards{{"b"}, {"a", "c"}});
  } while (std::ranges::next_permutation(entries).found);
}

TEST_CASE("an unknown test weighs the mean of its list") {
  CHECK(shards_of({"a", "b", "new"}, 2, R"({"a": 10, "b": 2, "elsewhere": 900})") ==
        Shards{{"a"}, {"b", "new"}});
}

TEST_CASE("tests whose durations are zero or missing are spread over the shards") {
  const Names entries{"a", "b", "c", "d"};
  CHECK(shards_of(entries, 2, R"({"a": 0})") == Shards{{"b", "d"}, {"a", "c"}});
  CHECK(shards_of(entries, 2, R"({"a": 0, "b": 0, "c": 0, "d": 0})") == Shards{{"a", "c"}, {"b", "d"}});
  CHECK(shards_of(entries, 2, R"({"a": 0.01, "b": 0, "c": 0, "d": 0})") == Shards{{"a", "c"}, {"b", "d"}});
}

TEST_CASE("shards hold every test exactly once, whatever the order and the waivers") {
  check_property(150, [] {
    Names entries(static_cast<size_t>(any_int(1, 30)));
    Names weights;
    for (std::string& entry : entries) {
      entry = "f" + std::to_string(any_int(0, 2)) + ".py::t" + std::to_string(any_int(0, 15));
      if (any_int(0, 1) == 1) {
        weights.push_back("[\"" + entry + "\", " + std::to_string(any_int(0, 4)) + ".1]");
      }
    }
    const int count = any_int(1, 8);
    const std::string durations = "[" + join(weights, ",") + "]";
    const Shards shards = shards_of(entries, count, durations);
    std::multiset<std::string> held;
    for (const auto& shard : shards) {
      held.insert(shard.begin(), shard.end());
    }
    const std::set<std::string> distinct(entries.begin(), entries.end());
    RC_ASSERT(std::ranges::equal(held, distinct));
    std::ranges::reverse(entries);
    RC_ASSERT(shards_of(entries, count, durations, entries.front() + " SKIP") == shards);
  });
}

}  // namespace proctor::testing
