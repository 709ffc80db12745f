#include "acceptance/report/text.hpp"
#include "acceptance/run.hpp"
#include "tests/support/catch.hpp"

namespace kernels::acceptance {

TEST_CASE("node_acceptance", "[acceptance]") {
  if (const std::string reasons = objections(accept_node()); !reasons.empty()) {
    FAIL(reasons);
  }
}

}  // namespace kernels::acceptance
