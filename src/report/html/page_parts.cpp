#include "report/html/page_parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "report/html/frame.hpp"
#include "report/html/text_views.hpp"
#include "report/terminal.hpp"

namespace proctor {

std::string query_string(const QueryParameters& parameters) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : parameters) {
    if (!value.empty()) {
      pairs.push_back(name + "=" + url_encoded(value));
    }
  }
  return "?" + join(pairs, "&");
}

ListPage list_page(size_t count, size_t page_size, QueryParameters query, const std::string& parameter,
                   const std::string& anchor) {
  if (count <= page_size) {
    return {0, count};
  }
  const size_t pages = (count + page_size - 1) / page_size;
  const size_t page =
      std::min(static_cast<size_t>(std::max(parse_integer(query[parameter]).value_or(1), 1LL)), pages);
  const auto address_of = [&](size_t number) {
    query[parameter] = number == 1 ? "" : std::to_string(number);
    return number == 0 || number > pages ? "" : query_string(query) + "#" + anchor;
  };
  return {(page - 1) * page_size,
          std::min(page * page_size, count),
          {{"text", fmt::format("Page {} of {}", with_commas(page), with_commas(pages))},
           {"previous_href", address_of(page - 1)},
           {"next_href", address_of(page + 1)}}};
}

Json commit_link_view(const ForgeLinks& forge, const std::string& commit) {
  return commit.empty() ? Json() : Json{{"text", short_commit(commit)}, {"href", forge.commit(commit)}};
}

Json linked_text_view(const ForgeLinks& forge, const std::string& text) {
  return pieces_view(forge.with_bug_links(text));
}

Json options_view(const std::vector<std::string>& values, const std::string& chosen) {
  Json options = Json::array();
  for (const std::string& value : values) {
    if (!value.empty()) {
      options.push_back({{"value", value}, {"selected", value == chosen}});
    }
  }
  return options;
}

}  // namespace proctor
