#include "report/webhook/sender.hpp"

#include "support/catch.hpp"
#include "support/fake_webhook_receiver.hpp"

namespace proctor::testing {
namespace {

struct SenderFixture {
  FakeClock clock;
  FakeWebhookReceiver receiver{clock};
  WebhookSender sender{{.url = "https://hooks.example/x"},
                       "key",
                       {.attempts = 4, .backoff = Seconds(1)},
                       clock,
                       receiver.send()};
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
  CHECK((sender.send_result(result) && sender.lost() == 0));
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
  CHECK((sender.send_result(result) && sender.lost() == 3));
  CHECK(receiver.requests.size() == 7);
}

TEST_CASE_METHOD(SenderFixture, "progress is retried again once the receiver is back") {
  receiver.answers = {HttpResponse{404}, HttpResponse{200}, HttpResponse{503}, HttpResponse{200}};
  for (int i = 0; i < 3; ++i) {
    sender.send_progress(progress, std::nullopt);
  }
  CHECK(receiver.requests.size() == 4);
  CHECK((sender.send_result(result) && sender.lost() == 1));
}

TEST_CASE_METHOD(SenderFixture, "progress is dropped once the result has waited half a minute") {
  receiver.latency = Seconds(8);
  for (int i = 0; i < 10; ++i) {
    sender.send_progress(progress, Seconds(0));
  }
  CHECK((sender.send_result(result) && sender.lost() == 6));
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

TEST_CASE("a refusal shows the start of the answer, without the secrets that it quotes") {
  const WebhookDestination destination{.url = "https://hooks.example/services/T01/archived/Zq81xWv7",
                                       .headers = {"Authorization: Bearer letmein"}};
  const auto described = [&](const std::string& body) {
    return describe_answer(HttpResponse{.status = 404, .body = body}, destination);
  };
  CHECK(described("channel_is_archived\n") == R"(HTTP 404: "channel_is_archived")");
  CHECK(described("Cannot POST /services/T01/archived/Zq81xWv7") == R"(HTTP 404: "Cannot POST ***")");
  CHECK(described("no hook Zq81xWv7 for letmein") == R"(HTTP 404: "no hook *** for ***")");
  CHECK(described("\x1B[31m" + std::string(500, 'x')) == "HTTP 404: \"" + std::string(200, 'x') + "...\"");
}

}  // namespace
}  // namespace proctor::testing
