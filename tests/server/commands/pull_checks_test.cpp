#include "server/commands/pull_checks.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("a section is filled by whatever is visible before the next heading of its level") {
  const auto findings = [](const char* description) {
    return join(check_pull({.sections = {"Why"}}, {.description = description}), "");
  };
  for (const char* description :
       {"## Why\nText", "## why: ##\n```\na\n```", "## Why\n> a", "## Why\n### Part\nText",
        "## Why\nText\n---", "## Why <!-- a -->\n<img src=a>", "## Why\n<!-- a --> Text"}) {
    INFO(description);
    CHECK(findings(description).empty());
  }
  for (const char* description :
       {"## Why", "## Why\n<!-- a\n\nb -->\n## Next\nText", "## Why\n### Part\n# Top\nText"}) {
    INFO(description);
    CHECK(findings(description) == "The description's section `Why` is empty.");
  }
  for (const char* description :
       {"", "```\n## Why\n```\nText", "> ## Why\n\nText", "<!--\n## Why\n-->\nText"}) {
    INFO(description);
    CHECK(findings(description) == "The description's section `Why` is missing.");
  }
}

}  // namespace proctor::testing
