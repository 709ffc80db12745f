#include "app/use_case.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a request fails as a waiver conflict only if conflicts are all of its errors") {
  Diagnostics diagnostics;
  diagnostics.warning({}, "a warning");
  diagnostics.error({"waives.txt", 1}, "both sides changed it", ErrorKind::conflict);
  CHECK(reject(diagnostics).value().kind == UseCaseError::Kind::waiver_conflict);
  diagnostics.error({}, "a wrong flag");
  CHECK(reject(diagnostics).value().kind == UseCaseError::Kind::rejected);
}

}  // namespace
}  // namespace proctor::testing
