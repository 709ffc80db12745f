#include "catalog/catalog.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("all mistakes are reported at once, with their lines and similar names") {
  CHECK(errors_of({.config = "retyr: {times: 1}\nrunners: [{match: x, kind: pytset}]",
                   .stages = "- {name: A10-X, list: plian, shards: 0}\n- {name: A10-Y, list: plain, needs: "
                             "[A10-Z1]}\n- {name: A10-Y, run: x}"}) ==
        "proctor.yml:1: error: unknown key 'retyr'; did you mean 'retry'?\n"
        "proctor.yml:2: error: unknown runner kind 'pytset'; did you mean 'pytest'?\n"
        "stages.yml:2: error: 'shards' takes a whole number from 1 to 100000, but has '0'\n"
        "stages.yml:2: error: the stage 'A10-X' names the list 'plian', which does not exist; did you mean "
        "'plain'?\n"
        "stages.yml:3: error: 'A10-Y' needs 'A10-Z1', which is no stage; did you mean 'A10-X' or 'A10-Y'?\n"
        "stages.yml:4: error: the stage 'A10-Y' is already defined at stages.yml:3; rename or remove one\n");
}

TEST_CASE("a cycle of needs is named") {
  CHECK(
      errors_of({.stages = "- {name: CPU-A, run: x, needs: CPU-B}\n- {name: CPU-B, run: x, needs: CPU-A}"}) ==
      "stages.yml:2: error: the needs form a cycle: CPU-A -> CPU-B -> CPU-A; remove one of them\n");
}

}  // namespace proctor::testing
