// Operators' stores hold these keys. Keys may be added, but never renamed.

#include "server/state/outbox_message.hpp"

#include "base/json.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

void fields(const auto& visit, CommentMessage& message) {
  fields(visit, message.thread);
  visit("text", message.text);
}

void fields(const auto& visit, StatusMessage& message) {
  visit("repository", message.status.repository);
  visit("commit", message.status.commit);
  visit("state", message.status.state);
  visit("description", message.status.description);
  visit("url", message.status.url);
  visit("context", message.status.context);
}

void fields(const auto& visit, WebhookMessage& message) {
  visit("event", message.event);
  visit("id", message.id);
  visit("body", message.body);
  visit("destination", message.destination);
  visit("commit", message.commit);
  visit("run", message.run);
}

std::string encode(const OutboxMessage& message) {
  return encode_variant(message);
}

std::optional<OutboxMessage> decode_outbox_message(std::string_view text) {
  return decode_once<OutboxMessage, decode_variant<OutboxMessage>>(text);
}

}  // namespace proctor
