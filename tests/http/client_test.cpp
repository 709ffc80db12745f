#include "http/client.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a message shows no secret part of the address") {
  CHECK(url_origin("https://ana:pw@hooks.example:8443/T0/secret?token=x") == "https://hooks.example:8443");
  CHECK_FALSE(check_http_url("file:///etc/passwd"));
  CHECK_FALSE(check_http_url("hooks.example/x"));
}

}  // namespace
}  // namespace proctor::testing
