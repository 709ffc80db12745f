#include "waivers/filter.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a bug number is not found inside a longer one") {
  const Waiver waiver =
      parse_waiver("t SKIP (https://bugs/1234) # see GPU-77 on CUDA 12.8 expires=2027-01-01").value().value();
  for (const char* bug : {"1234", "bugs/1234", "gpu-77"}) {
    CHECK(mentions(waiver, bug));
  }
  for (const char* bug : {"123", "234", "7", "2027", "12", "8"}) {
    CHECK(!mentions(waiver, bug));
  }
}

}  // namespace
}  // namespace proctor::testing
