// These keys are in operators' stores: add to them, never rename.

#include "server/state/letters.hpp"

#include <array>

#include "base/json.hpp"
#include "server/state/stored_form.hpp"

namespace proctor {

std::span<const std::string_view> names_of(CommitState /*state*/) {
  static constexpr std::array<std::string_view, 4> k_names{"pending", "success", "failure", "error"};
  return k_names;
}

void fields(const auto& visit, CommentLetter& letter) {
  fields(visit, letter.thread);
  visit("text", letter.text);
}

void fields(const auto& visit, StatusLetter& letter) {
  visit("repository", letter.repository);
  visit("commit", letter.commit);
  visit("state", letter.state);
  visit("description", letter.description);
  visit("url", letter.url);
  visit("context", letter.context);
}

void fields(const auto& visit, WebhookLetter& letter) {
  visit("event", letter.event);
  visit("id", letter.id);
  visit("body", letter.body);
}

std::string encode(const Letter& letter) {
  return encode_variant(letter);
}

std::optional<Letter> decode_letter(std::string_view text) {
  return decode_variant<Letter>(text);
}

}  // namespace proctor
