#include "base/suggest.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("nearest_names prefers few edits, then containment") {
  const Names names{"G1-PyTorch-1", "G1-PyTorch-2", "G2-CPP-1"};
  CHECK(nearest_names("G1-PyTroch-2", names) == Names{"G1-PyTorch-2"});
  CHECK(nearest_names("cpp", names) == Names{"G2-CPP-1"});
  CHECK(nearest_names("Nothing-Alike", names).empty());
  CHECK(suggestion("zzz", {"a", "b"}) == "; choose from a, b");
}

}  // namespace
}  // namespace proctor::testing
