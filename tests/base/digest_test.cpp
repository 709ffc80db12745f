#include "base/digest.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("the signature is HMAC-SHA256 (RFC 4231, test case 2)") {
  CHECK(hmac_sha256("Jefe", "what do ya want for nothing?") ==
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

TEST_CASE("a digest in base 64 is padded") {
  CHECK(sha256_base64("abc") == "ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=");
}

}  // namespace
}  // namespace proctor::testing
