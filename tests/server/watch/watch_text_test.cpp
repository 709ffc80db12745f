#include "server/watch/watch_text.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("a notice blames a commit only for the tests that it is known to have broken") {
  Breakage breakage{.failures = {{.test = "./cheap"}, {.test = "./other"}},
                    .commits = {{"good"}, {"culprit"}, {"bad"}}};
  breakage.culprit = {"culprit", "A change", 7};
  const auto notice = [&](const std::string& test) {
    return inherited_failures_comment("main", "head", {{&breakage, {test}}});
  };
  CHECK(contains(notice("./cheap"), "`./cheap`: broken by culprit of #7"));
  CHECK(contains(notice("./other"), "`./other`: probably broken by culprit of #7"));
  CHECK(contains(notice("./other"), "Only `./cheap`, which began to fail in the same way, was bisected."));
  breakage.commits.pop_back();
  CHECK(contains(notice("./other"), "`./other`: broken by culprit of #7"));
}

}  // namespace proctor::testing
