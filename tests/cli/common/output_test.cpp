#include "cli/common/exit_code.hpp"
#include "cli/common/findings.hpp"
#include "cli/common/invocation.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("each kind of error from a use case has its documented exit code") {
  CHECK(static_cast<int>(exit_code(UseCaseError::Kind::waiver_conflict)) == 1);
  CHECK(static_cast<int>(exit_code(UseCaseError::Kind::rejected)) == 2);
  CHECK(static_cast<int>(exit_code(UseCaseError::Kind::incomplete)) == 3);
  CHECK(static_cast<int>(exit_code(UseCaseError::Kind::nothing_selected)) == 4);
}

TEST_CASE("an annotation names its file from the top of the checkout, with GitHub's escapes") {
  const Finding finding{Rule::dead_waiver, Severity::error, {"a,b:c.txt", 3}, "100% dead"};
  CHECK(github_annotation(finding, "ci/") ==
        "::error file=ci/a%2Cb%3Ac.txt,line=3,title=dead-waiver::100%25 dead\n");
}

TEST_CASE("a suggested command keeps -C, and is quoted for a shell") {
  const Invocation invocation{"proctor", "my project"};
  CHECK(invocation.shell_command({"run", "--test", "a*"}) == "proctor -C 'my project' run --test 'a*'");
}

}  // namespace
}  // namespace proctor::testing
