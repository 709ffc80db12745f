#include "report/html/forge_links.hpp"

#include <algorithm>

#include "base/text.hpp"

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
  if (!text.starts_with('#')) {
    return 0;
  }
  const size_t end = std::min(text.find_first_not_of("0123456789", 1), text.size());
  return end > 1 && (end == text.size() || !is_alphanumeric(text[end])) ? end : 0;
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
    if (const size_t address = starts_word ? address_length(rest) : 0; address > 0) {
      pieces.push_back({std::string(rest.substr(0, address)), std::string(rest.substr(0, address))});
      at += address;
    } else if (const size_t reference = starts_word && !issue_prefix.empty() ? reference_length(rest) : 0;
               reference > 0) {
      pieces.push_back(
          {std::string(rest.substr(0, reference)), link_to(issue_prefix, rest.substr(1, reference - 1))});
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
