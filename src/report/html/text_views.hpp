#pragma once

// Builds the values with which templates show formatted text. A piece of text is {"text", "class", "href"}.

#include <string_view>
#include <vector>

#include "report/html/frame.hpp"
#include "report/terminal_codes.hpp"

namespace proctor {

// Returns a list of {"name", "pieces"}, without the facts that have no value.
Json facts_view(const std::vector<PageFact>& facts);
Json pieces_view(const std::vector<PageLink>& pieces);

// Returns a text such as "about 12 minutes", for an estimate.
std::string rough_duration(Seconds time);

// Returns {"offset", "pieces"}, where each class is one of pages/log.css. The offset counts from `base`.
Json log_line_view(const StyledLine& line, size_t base = 0);

// Reads what report/markdown_text.hpp writes, which is only a part of Markdown. Each block of the result has
// one of the keys "paragraph", "list", "table" and "code", as pages/run_outline.html shows.
Json markdown_view(std::string_view markdown);

}  // namespace proctor
