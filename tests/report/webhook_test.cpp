#include "report/webhook.hpp"

#include "support/catch.hpp"

namespace proctor::testing {

TEST_CASE("the webhook backs off, obeys Retry-After, and stops") {
  const WebhookPolicy policy{.attempts = 4, .backoff = Seconds(1)};
  CHECK(retry_delay(fail("refused"), 1, policy) == Seconds(1));
  CHECK(retry_delay(HttpResponse{503}, 3, policy) == Seconds(4));
  CHECK(retry_delay(HttpResponse{429, Seconds(9)}, 1, policy) == Seconds(9));
  CHECK_FALSE(retry_delay(HttpResponse{503}, 4, policy));
  CHECK_FALSE(retry_delay(HttpResponse{429, Seconds(3600)}, 1, policy));
  CHECK_FALSE(retry_delay(HttpResponse{404}, 1, policy));
  CHECK_FALSE(retry_delay(HttpResponse{302}, 1, policy));
}

TEST_CASE("a message shows no secret part of the address") {
  CHECK(url_origin("https://ana:pw@hooks.example:8443/T0/secret?token=x") == "https://hooks.example:8443");
  CHECK_FALSE(check_http_url("file:///etc/passwd"));
  CHECK_FALSE(check_http_url("hooks.example/x"));
}

}  // namespace proctor::testing
