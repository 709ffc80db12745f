#include "waivers/owners.hpp"

#include <algorithm>
#include <clocale>
#include <cstring>
#include <cwctype>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Only ASCII letters change if the text is not UTF-8, or if the system lacks the locale.
std::string lower_in_any_script(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) {
    return lower(text);
  }
  static const auto k_unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto wide = k_unicode != nullptr ? recode(text, "UTF-8", "WCHAR_T") : std::nullopt;
  if (!wide) {
    return lower(text);
  }
  for (size_t at = 0; at < wide->size(); at += sizeof(wint_t)) {
    wint_t letter = 0;
    std::memcpy(&letter, &(*wide)[at], sizeof letter);
    letter = ::towlower_l(letter, k_unicode);
    std::memcpy(&(*wide)[at], &letter, sizeof letter);
  }
  return recode(*wide, "WCHAR_T", "UTF-8").value_or(lower(text));
}

}  // namespace

std::string normal_owner(std::string_view owner) {
  owner = trim(owner);
  return lower_in_any_script(owner.substr(owner.starts_with('@') ? 1 : 0));
}

bool same_owner(std::string_view a, std::string_view b) {
  return a == b || normal_owner(a) == normal_owner(b);
}

}  // namespace proctor
