#include "report/webhook_sender.hpp"

#include "support/catch.hpp"
#include "support/fake_webhook_receiver.hpp"

namespace proctor::testing {
namespace {

struct SenderFixture {
  FakeClock clock;
  FakeWebhookReceiver receiver{clock};
  WebhookSender sender{
      "https://hooks.example/x", "key", {.attempts = 4, .backoff = Seconds(1)}, clock, receiver.send()};
  WebhookDelivery progress{"stage.finished", "t-2", "{}"};
  WebhookDelivery result{"run.finished", "t-3", "{}"};
};

TEST_CASE("the webhook backs off, obeys Retry-After, and stops") {
  const WebhookPolicy policy{.attempts = 4, .backoff = Seconds(1)};
  CHECK(retry_delay(fail(ErrorKind::unavailable, "refused"), 1, policy) == Seconds(1));
  CHECK(retry_delay(HttpResponse{503}, 3, policy) == Seconds(4));
  CHECK(retry_delay(HttpResponse{429, Seconds(9)}, 1, policy) == Seconds(9));
  CHECK_FALSE(retry_delay(HttpResponse{503}, 4, policy));
  CHECK_FALSE(retry_delay(HttpResponse{429, Seconds(3600)}, 1, policy));
  CHECK_FALSE(retry_delay(HttpResponse{404}, 1, policy));
  CHECK_FALSE(retry_delay(HttpResponse{302}, 1, policy));
}

TEST_CASE_METHOD(SenderFixture, "a delivery is repeated unchanged, after delays that double") {
  receiver.answers = {HttpResponse{503}, fail(ErrorKind::unavailable, "refused"), HttpResponse{408},
                      HttpResponse{204}};
  CHECK(sender.send_result(result).value() == 0);
  REQUIRE(receiver.arrival_ms == std::vector<long>{0, 1000, 3000, 7000});
  CHECK(receiver.requests.back().headers == receiver.requests.front().headers);
  CHECK(receiver.requests.back().body == result.body);
}

TEST_CASE_METHOD(SenderFixture, "a delivery fails after its last attempt, without another wait") {
  receiver.answers = {HttpResponse{503}};
  const auto sent = sender.send_result(result);
  REQUIRE_FALSE(sent);
  CHECK(sent.error().kind == ErrorKind::unavailable);
  CHECK(sent.error().message == "HTTP 503 (4 attempts)");
  CHECK(clock.now() < Seconds(7.01));
}

TEST_CASE_METHOD(SenderFixture, "a delivery waits for Retry-After, unless that is over a minute") {
  receiver.answers = {HttpResponse{429, Seconds(9)}, HttpResponse{429, Seconds(61)}};
  const auto sent = sender.send_result(result);
  REQUIRE_FALSE(sent);
  CHECK(sent.error().message == "HTTP 429, with Retry-After 1m 01s (2 attempts)");
  CHECK(receiver.arrival_ms == std::vector<long>{0, 9000});
}

TEST_CASE_METHOD(SenderFixture,
                 "while the receiver is down, progress gets one attempt and the result gets all") {
  receiver.answers = {HttpResponse{503}};
  sender.send_progress(progress, std::nullopt);
  CHECK(receiver.requests.size() == 4);
  sender.send_progress(progress, std::nullopt);
  CHECK(receiver.requests.size() == 5);
  sender.send_progress(progress, clock.now());
  CHECK(receiver.requests.size() == 5);
  receiver.answers = {HttpResponse{503}, HttpResponse{200}};
  CHECK(sender.send_result(result).value() == 3);
  CHECK(receiver.requests.size() == 7);
}

TEST_CASE_METHOD(SenderFixture, "progress is retried again once the receiver is back") {
  receiver.answers = {HttpResponse{404}, HttpResponse{200}, HttpResponse{503}, HttpResponse{200}};
  for (int i = 0; i < 3; ++i) {
    sender.send_progress(progress, std::nullopt);
  }
  CHECK(receiver.requests.size() == 4);
  CHECK(sender.send_result(result).value() == 1);
}

TEST_CASE_METHOD(SenderFixture, "progress is dropped once the result has waited half a minute") {
  receiver.latency = Seconds(8);
  for (int i = 0; i < 10; ++i) {
    sender.send_progress(progress, Seconds(0));
  }
  CHECK(sender.send_result(result).value() == 6);
  CHECK(receiver.arrival_ms == std::vector<long>{0, 8000, 16000, 24000, 32000});
}

TEST_CASE_METHOD(SenderFixture, "abandoning the sender ends its wait for a retry") {
  receiver.answers = {HttpResponse{429, Seconds(60)}};
  clock.on_advance = [&] {
    if (clock.now() > Seconds(2)) {
      sender.abandon();
    }
  };
  CHECK_FALSE(sender.send_result(result));
  CHECK(receiver.requests.size() == 1);
  CHECK(clock.now() < Seconds(2.2));
}

}  // namespace
}  // namespace proctor::testing
