#pragma once

// The parts that all pages share. Text reaches a page only through `render_page`, which escapes all of it.
// This header is slow to compile, so include it from source files only.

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
  Json view;              // the template's values; an empty string counts as false
  Json data;              // the values that page.js reads
  // These folders are not revealed: a path inside one is shown relative to it. Values under keys that end in
  // "href" are left unchanged.
  std::vector<std::string> private_folders;
  // The page asks the server for its next version every few seconds, until it gets one that is not live. Give
  // an `id` or a `data-key` to each row that may move. See pages/live.js for `data-elapsed` and
  // `data-follow`.
  bool live = false;
};

std::string render_page(Page page);

// Describes an outcome, verdict or state as {"text", "tone"}. The tone is the class in page.css that colours
// it.
Json badge_view(std::string_view state);
std::string_view tone_of(std::string_view state);

// Returns a text such as "2026-03-01 12:00 UTC".
std::string page_time(WallTime time);
// Returns a text such as "50,000".
std::string with_commas(size_t count);

}  // namespace proctor
