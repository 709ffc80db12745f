#include "catalog/source.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a merge conflict is reported with its line") {
  const std::string errors =
      errors_of({.plain = "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> main\n", .waives = "a SKIP\n\n=======\n"});
  CHECK(lines(errors).size() == 2);
  CHECK(contains(errors, "plain.txt:2: error: unresolved merge conflict"));
  CHECK(contains(errors, "waives.txt:3: error: unresolved merge conflict"));
}

}  // namespace
}  // namespace proctor::testing
