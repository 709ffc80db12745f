#include "server/workers/outbox_sender.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/server_fixture.hpp"

namespace proctor::testing {

TEST_CASE_METHOD(ServerFixture, "in an outage the pause doubles up to a minute, and the message is kept") {
  OutboxSender sender(bot, Recipient::forge, abandon);
  forge.errors["set_status"] = {"down", 503, true};
  store.send({"acme/engine", commit('a'), CommitState::success});
  std::vector<double> pauses;
  for (int i = 0; i < 9; ++i) {
    pauses.push_back(sender.deliver_next().count());
    clock.advance(std::chrono::hours(5));
  }
  CHECK(pauses == std::vector<double>{0.5, 1, 2, 4, 8, 16, 32, 60, 60});
  forge.errors.clear();
  sender.deliver_next();
  CHECK(head_state() == "success");
}

TEST_CASE_METHOD(ServerFixture, "a refused message holds up no other, and is given up after a day") {
  OutboxSender sender(bot, Recipient::forge, abandon);
  forge.errors["post_comment"] = {"locked", 403};
  store.send("key", CommentMessage{{"acme/engine", 1}, "text"});
  store.send({"acme/engine", commit('a'), CommitState::success});
  CHECK(sender.deliver_next() == Seconds(0));
  sender.deliver_next();
  CHECK(head_state() == "success");
  CHECK(store.waiting_messages(Recipient::forge) == 1);
  clock.advance(std::chrono::hours(24));
  sender.deliver_next();
  CHECK((sender.messages_given_up() == 1 && store.waiting_messages(Recipient::forge) == 0));
}

TEST_CASE_METHOD(ServerFixture, "a message whose content is rejected is given up at once") {
  forge.errors["set_status"] = {"invalid", 422};
  store.send({"acme/engine", commit('a')});
  process();
  CHECK(store.waiting_messages(Recipient::forge) == 0);
}

TEST_CASE_METHOD(ServerFixture, "a comment whose response was lost is not posted twice") {
  forge.lose_next_response = true;
  store.send("key", CommentMessage{{"acme/engine", 1}, "text"});
  process();
  clock.advance(Seconds(1));
  process();
  CHECK((replies().size() == 1 && store.waiting_messages(Recipient::forge) == 0));
}

TEST_CASE_METHOD(ServerFixture,
                 "a deleted comment is posted again, and another person's copy of it is not edited") {
  store.send("key", CommentMessage{{"acme/engine", 1}, "first"});
  process();
  const std::string original = replies().at(0);
  forge.all_comments.clear();
  const ForgeComment copy = forge.add_comment(1, "visitor", original);
  store.send("key", CommentMessage{{"acme/engine", 1}, "second"});
  process();
  clock.advance(Seconds(1));
  process();
  CHECK(contains(replies().at(0), "second"));
  CHECK(forge.all_comments.at(copy.id).body == original);
}

TEST_CASE_METHOD(ServerFixture,
                 "webhook messages keep their order, and wait for as long as the receiver asks") {
  secrets.webhooks[""] = {.url = "http://receiver.invalid/"};
  Names bodies;
  OutboxSender sender(bot, Recipient::webhook, abandon,
                      [&](const HttpRequest& request, const std::atomic<bool>&) -> Result<HttpResponse> {
                        bodies.push_back(request.body);
                        return bodies.size() == 1 ? HttpResponse{503, Seconds(20)} : HttpResponse{200};
                      });
  store.send("1", WebhookMessage{"run.started", "1", "first"});
  store.send("2", WebhookMessage{"run.finished", "2", "second"});
  sender.deliver_next();
  clock.advance(Seconds(19));
  sender.deliver_next();
  CHECK(bodies == Names{"first"});
  clock.advance(Seconds(11));
  sender.deliver_next();
  sender.deliver_next();
  CHECK(bodies == Names{"first", "first", "second"});
}

namespace {

// Each body is the status with which it is answered, and then a name. A status of 000 gets no answer.
struct WebhookOutboxFixture : ServerFixture {
  WebhookOutboxFixture() {
    secrets.webhooks["A"] = {.url = "http://a.invalid/"};
    secrets.webhooks["B"] = {.url = "http://b.invalid/"};
  }

  void send(const std::string& destination, const std::string& run, const char* event,
            const std::string& body) {
    store.send(destination + body, WebhookMessage{event, "id", body, destination, "", run});
  }
  void deliver_for(Seconds duration) {
    for (const Seconds end = clock.now() + duration; clock.now() < end;) {
      clock.advance(sender.deliver_next());
    }
  }

  Names delivered;
  OutboxSender sender{bot, Recipient::webhook, abandon,
                      [this](const HttpRequest& request, const std::atomic<bool>&) -> Result<HttpResponse> {
                        const int status = std::stoi(request.body);
                        if (status == 200) {
                          delivered.push_back(request.body);
                        }
                        return status == 0 ? Result<HttpResponse>(fail(ErrorKind::unavailable, "down"))
                                           : HttpResponse{status};
                      }};
};

}  // namespace

TEST_CASE_METHOD(WebhookOutboxFixture, "a result does not wait long for its run's refused progress") {
  const std::string status = GENERATE("404", "500", "000");
  send("A", "1", "run.started", status + " start");
  send("A", "1", "run.finished", "200 result");
  deliver_for(Seconds(20));
  CHECK(delivered == Names{"200 result"});
  CHECK(store.waiting_messages(Recipient::webhook) == 0);
}

TEST_CASE_METHOD(WebhookOutboxFixture, "a refused result is kept for a day, and holds up no other") {
  const std::string status = GENERATE("404", "500", "000");
  send("A", "1", "run.finished", status + " first");
  send("B", "1", "run.finished", "200 elsewhere");
  send("A", "2", "run.finished", "200 second");
  deliver_for(Seconds(1));
  CHECK(delivered == Names{"200 elsewhere", "200 second"});
  CHECK(store.waiting_messages(Recipient::webhook) == 1);
  clock.advance(std::chrono::hours(24));
  deliver_for(Seconds(1));
  CHECK((sender.messages_given_up() == 1 && store.waiting_messages(Recipient::webhook) == 0));
}

}  // namespace proctor::testing
