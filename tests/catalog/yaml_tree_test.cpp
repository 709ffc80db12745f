#include "catalog/yaml_tree.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("anchors and merge keys work within the limits") {
  const Catalog catalog =
      load({.stages = "- &base {name: A10-X, list: plain, timeout_s: 5}\n- {<<: *base, name: A10-Y}"});
  CHECK(catalog.definitions.at(1).name == "A10-Y");
  CHECK(catalog.definitions.at(1).timeout == Seconds(5));

  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 9; ++i) {
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
            join(Names(10, "*a" + std::to_string(i - 1)), ", ") + "]\n";
  }
  CHECK(contains(errors_of({.config = bomb}), "limit of 1 million nodes"));
  CHECK(contains(errors_of({.config = std::string(65, '[') + std::string(65, ']')}), "limit of 64 levels"));
  CHECK(contains(errors_of({.config = std::string(100'000, '[')}), "limit of 64 levels"));
  CHECK(contains(
      errors_of(
          {.stages =
               "- {name: A10-X, list: plain, shards: 60000}\n- {name: A10-Y, list: plain, shards: 60000}"}),
      "limit of 100,000 stages"));
}

}  // namespace
}  // namespace proctor::testing
