#include "report/html/forge_links.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "waivers/bug_reference.hpp"

namespace proctor {
namespace {

// These two return the length of what the text starts with, or 0.
size_t address_length(std::string_view text) {
  if (!text.starts_with("http://") && !text.starts_with("https://")) {
    return 0;
  }
  const auto ends_address = [](char c) { return c <= ' ' || c > '~' || contains("<>\"'`()[]{}\\", {&c, 1}); };
  const std::string_view word(text.begin(), std::ranges::find_if(text, ends_address));
  const size_t length = word.find_last_not_of(".,;:!?") + 1;
  return length > word.find("//") + 2 ? length : 0;
}

size_t reference_length(std::string_view text) {
  const size_t start = text.starts_with('#') ? 1 : 0;
  const size_t end = std::min(text.find_first_not_of("0123456789", start), text.size());
  const std::string_view after = text.substr(end);
  const bool goes_on = !after.empty() && (is_alphanumeric(after[0]) ||
                                          (after.size() > 1 && after[0] == '.' && is_digit(after[1])));
  return end > start && !goes_on ? end : 0;
}

// Returns the address of the reference that has this place in the text, or an empty text if it is only a
// number.
std::string reference_address(const ForgeLinks& links, std::string_view text, size_t at, size_t length) {
  const bool has_sign = text[at] == '#';
  const std::string_view number = text.substr(at, length).substr(has_sign ? 1 : 0);
  const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(" :") + 1);
  const std::string word = lower(before.substr(before.find_last_of(" ([,;") + 1));
  const bool names_bug = word == "bug" || word == "bugs";
  if (word == "issue" || word == "pr" || (has_sign && !names_bug) ||
      (names_bug && links.bug_prefix.empty())) {
    return link_to(links.issue_prefix, number);
  }
  return refers_to_bug(text, number) ? link_to(links.bug_prefix, number) : "";
}

}  // namespace

std::string ForgeLinks::pull(long long number) const {
  return number > 0 ? link_to(pull_prefix, std::to_string(number)) : "";
}

std::string ForgeLinks::commit(std::string_view id) const {
  return id.empty() ? "" : link_to(commit_prefix, id);
}

std::vector<PageLink> ForgeLinks::with_bug_links(std::string_view text) const {
  std::vector<PageLink> pieces;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const bool starts_word = at == 0 || !is_alphanumeric(text[at - 1]);
    const size_t reference = starts_word ? reference_length(rest) : 0;
    if (const size_t address = starts_word ? address_length(rest) : 0; address > 0) {
      pieces.push_back({std::string(rest.substr(0, address)), std::string(rest.substr(0, address))});
      at += address;
    } else if (std::string href = reference > 0 ? reference_address(*this, text, at, reference) : "";
               !href.empty()) {
      pieces.push_back({std::string(rest.substr(0, reference)), std::move(href)});
      at += reference;
    } else {
      if (pieces.empty() || !pieces.back().href.empty()) {
        pieces.emplace_back();
      }
      pieces.back().label += text[at++];
    }
  }
  return pieces;
}

}  // namespace proctor
