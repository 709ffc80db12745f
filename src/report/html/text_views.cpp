#include "report/html/text_views.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/text.hpp"

namespace proctor {
namespace {

using Lines = std::span<const std::string_view>;

Json piece_view(std::string_view text, std::string_view css_class, std::string_view href = "") {
  return {{"text", text}, {"class", css_class}, {"href", href}};
}

// Text on a background takes that background's hue, so that no pair of colours can be illegible.
std::string class_of(const TextStyle& style) {
  constexpr std::array k_hues{"", "red", "green", "yellow", "blue", "magenta", "cyan", "grey"};
  const bool has_background = style.background != Hue::plain;
  const Hue hue = has_background ? style.background : style.colour;
  std::vector<std::string> names{
      hue == Hue::plain && style.faint ? "grey" : k_hues.at(static_cast<size_t>(hue)),
      has_background || style.inverse ? "marked" : "", style.bold ? "bold" : "", style.italic ? "italic" : "",
      style.underline ? "underline" : ""};
  std::erase(names, "");
  return names.empty() ? "" : "ansi-" + join(names, " ansi-");
}

std::string_view leading_backticks(std::string_view text) {
  return text.substr(0, text.find_first_not_of('`'));
}

Json inline_view(std::string_view text) {
  Json pieces = Json::array();
  bool is_strong = false;
  while (!text.empty()) {
    const std::string_view fence = leading_backticks(text);
    const size_t closing = fence.empty() ? std::string_view::npos : text.find(fence, fence.size());
    if (closing != std::string_view::npos) {
      pieces.push_back(piece_view(trim(text.substr(fence.size(), closing - fence.size())), "code"));
      text.remove_prefix(closing + fence.size());
    } else if (text.starts_with("**")) {
      is_strong = !is_strong;
      text.remove_prefix(2);
    } else {
      const size_t end = std::min({text.find('`', 1), text.find("**", 1), text.size()});
      pieces.push_back(piece_view(text.substr(0, end), is_strong ? "strong" : ""));
      text.remove_prefix(end);
    }
  }
  return {{"pieces", std::move(pieces)}};
}

// Takes the first lines off `rest`, for as long as they satisfy the condition.
Lines take_while(Lines& rest, const auto& condition) {
  const Lines taken(rest.begin(), std::ranges::find_if_not(rest, condition));
  rest = rest.subspan(taken.size());
  return taken;
}

std::vector<std::string_view> cells_of(std::string_view line) {
  return split(line.substr(1, line.rfind('|') - 1), '|');
}

Json row_view(std::string_view line) {
  Json cells = Json::array();
  for (const std::string_view cell : cells_of(line)) {
    cells.push_back(inline_view(trim(cell)));
  }
  return {{"cells", std::move(cells)}};
}

Json table_block(Lines rows) {
  Json table{{"heading", row_view(rows.front())}, {"rows", Json::array()}};
  for (size_t i = 2; i < rows.size(); ++i) {
    Json row = row_view(rows[i]);
    // A narrow page has no room for the heading, so each cell but the first names its column.
    const auto labels = cells_of(rows.front());
    for (size_t column = 1; column < std::min(labels.size(), row["cells"].size()); ++column) {
      row["cells"][column]["label"] = trim(labels[column]);
    }
    table["rows"].push_back(std::move(row));
  }
  return {{"table", std::move(table)}};
}

Json list_block(Lines items) {
  Json list{{"items", Json::array()}};
  for (const std::string_view item : items) {
    list["items"].push_back(inline_view(item.substr(2)));
  }
  return {{"list", std::move(list)}};
}

Json take_block(Lines& rest) {
  const std::string_view first = rest.front();
  const std::string_view fence = leading_backticks(first);
  if (fence.size() >= 3 && !contains(first.substr(fence.size()), "`")) {
    rest = rest.subspan(1);
    const Lines code = take_while(rest, [&](std::string_view line) { return line != fence; });
    rest = rest.subspan(rest.empty() ? 0 : 1);
    return {{"code", join({code.begin(), code.end()}, "\n")}};
  }
  if (first.starts_with('|')) {
    return table_block(take_while(rest, [](std::string_view line) { return line.starts_with('|'); }));
  }
  if (first.starts_with("- ")) {
    return list_block(take_while(rest, [](std::string_view line) { return line.starts_with("- "); }));
  }
  const Lines text = take_while(rest, [](std::string_view line) { return !line.empty(); });
  return {{"paragraph", inline_view(join({text.begin(), text.end()}, " "))}};
}

}  // namespace

Json pieces_view(const std::vector<PageLink>& pieces) {
  Json view = Json::array();
  for (const PageLink& piece : pieces) {
    view.push_back(piece_view(piece.label, "", piece.href));
  }
  return view;
}

Json facts_view(const std::vector<PageFact>& facts) {
  Json view = Json::array();
  for (const PageFact& fact : facts) {
    if (!fact.value.empty() && !fact.value.front().label.empty()) {
      view.push_back({{"name", fact.name}, {"pieces", pieces_view(fact.value)}});
    }
  }
  return view;
}

std::string rough_duration(Seconds time) {
  const auto minutes = static_cast<size_t>(std::llround(std::max(time.count(), 0.0) / 60));
  if (time < std::chrono::minutes(1)) {
    return "less than a minute";
  }
  return "about " + (minutes < 60 ? counted(minutes, "minute") : format_duration(time));
}

Json log_line_view(const StyledLine& line, size_t base) {
  Json pieces = Json::array();
  for (const StyledText& piece : line.pieces) {
    pieces.push_back({{"text", piece.text}, {"class", class_of(piece.style)}});
  }
  return {{"offset", base + line.offset}, {"pieces", std::move(pieces)}};
}

Json markdown_view(std::string_view markdown) {
  const auto all = lines(markdown);
  Json blocks = Json::array();
  for (Lines rest = all; !rest.empty();) {
    // A page has room to show a folded section open.
    if (rest.front().empty() || rest.front().starts_with("<details>") || rest.front() == "</details>") {
      rest = rest.subspan(1);
    } else {
      blocks.push_back(take_block(rest));
    }
  }
  return blocks;
}

}  // namespace proctor
