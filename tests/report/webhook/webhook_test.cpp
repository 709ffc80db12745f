#include "report/webhook/webhook.hpp"

#include "support/catch.hpp"
#include "support/fake_webhook_receiver.hpp"
#include "support/records.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a result that cannot be delivered is reported without the secret part of the address") {
  FakeClock clock;
  FakeWebhookReceiver receiver(clock);
  receiver.answers = {HttpResponse{500}};
  Webhook webhook({.url = "https://hooks.example/secret"}, "", {.attempts = 3, .backoff = Seconds(20)}, clock,
                  receiver.send());
  webhook.send_result(played_run({}, {{"a", {pass_attempt()}}}));
  const auto finished = webhook.finish([] { return false; });
  REQUIRE_FALSE(finished);
  CHECK(finished.error().message ==
        "the result did not reach the webhook at https://hooks.example: HTTP 500 (3 attempts)");
  CHECK(receiver.arrival_ms == std::vector<long>{0, 20'000, 60'000});
}

TEST_CASE("waiting for the webhook's result can be interrupted") {
  FakeClock clock;
  Webhook webhook({.url = "https://hooks.example/x"}, "", {}, clock,
                  [](const HttpRequest&, const std::atomic<bool>& abandon) -> Result<HttpResponse> {
                    while (!abandon) {
                      std::this_thread::yield();
                    }
                    return HttpResponse{200};
                  });
  webhook.send_result(played_run({}, {{"a", {pass_attempt()}}}));
  const auto finished = webhook.finish([] { return true; });
  REQUIRE_FALSE(finished);
  CHECK(finished.error().message ==
        "the result did not reach the webhook at https://hooks.example: interrupted");
}

}  // namespace
}  // namespace proctor::testing
