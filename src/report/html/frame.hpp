#pragma once

// What all pages share. Text reaches a page only through `render_page`, which escapes all of it.
// This header is heavy: include it from source files only.

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "report/html/links.hpp"

namespace proctor {

struct Page {
  std::string title;
  Navigation navigation;
  std::string_view body;  // a Mustache template from pages/
  Json view;              // for the template; an empty text counts as false
  Json data;              // for the script
  // Paths within these are shown relative to them, except under keys that end in "href".
  std::vector<std::string> private_folders;
};

std::string render_page(Page page);

// An outcome, verdict or state as {"text", "tone"}, where the tone is a class of page.css.
Json badge_view(std::string_view state);
std::string_view tone_of(std::string_view state);

// "2026-03-01 12:00 UTC"
std::string page_time(WallTime time);
// "50,000"
std::string with_commas(size_t count);

}  // namespace proctor
