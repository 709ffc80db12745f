#pragma once

// Pieces of a view that several templates use. Include this from source files only, like frame.hpp.

#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "report/html/forge_links.hpp"

namespace proctor {

using QueryParameters = std::map<std::string, std::string>;

// Returns "?a=1&b=2". Empty values are left out.
std::string query_string(const QueryParameters& parameters);

// One page of a longer list.
struct ListPage {
  size_t begin = 0;
  size_t end = 0;
  Json pager;  // {"text", "previous_href", "next_href"}, or null if the list has one page
};

// `parameter` of the query holds the page's number, from 1. The links lead to the element `anchor`.
ListPage list_page(size_t count, size_t page_size, QueryParameters query, const std::string& parameter,
                   const std::string& anchor);

// These two return {"text", "href"} and a list of such pieces. An empty `href` means no link.
Json commit_link_view(const ForgeLinks& forge, const std::string& commit);
Json linked_text_view(const ForgeLinks& forge, const std::string& text);

// Returns the options of a `select` element as {"value", "selected"}, without an empty value.
Json options_view(const std::vector<std::string>& values, const std::string& chosen);

}  // namespace proctor
