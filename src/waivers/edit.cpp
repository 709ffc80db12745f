#include "waivers/edit.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "waivers/order.hpp"

namespace proctor {
namespace {

// Returns how many lines stay above a new waiver that sorts first. A comment directly above the first waiver
// stays with that waiver, unless the comment starts the file.
size_t position_before_first(const std::vector<TextLine>& lines, const Waiver& first) {
  const auto own = static_cast<size_t>(first.where.line - 1);
  size_t position = own;
  while (position > 0 && trim(lines[position - 1].text).starts_with('#')) {
    --position;
  }
  return position == 0 ? own : position;
}

}  // namespace

Waivers waivers_in(const TextFile& file, const std::string& name) {
  Diagnostics ignored;
  return parse_waivers({name, file.text()}, ignored);
}

void insert_waivers(TextFile& file, std::vector<Waiver> waivers) {
  const Waivers present = waivers_in(file, "");
  const auto all = sortable(present);
  const auto orders = orders_of(all);
  const auto key = [&](const Waiver& waiver) { return sort_key(waiver, orders.front()); };
  if (!orders.empty()) {
    std::ranges::stable_sort(waivers, {}, key);
  }
  // indexed by the number of existing lines above them
  std::vector<std::vector<TextLine>> added(file.lines().size() + 1);
  for (const Waiver& waiver : waivers) {
    size_t position = file.lines().size();
    if (!orders.empty() && !all.empty()) {
      const auto next = std::ranges::upper_bound(all, key(waiver), {}, key);
      position = next == all.begin() ? position_before_first(file.lines(), all.front())
                                     : static_cast<size_t>(std::prev(next)->where.line);
    }
    for (const Waiver* other : present.naming(waiver.test)) {
      if ((other->scope.empty() || other->scope == waiver.scope) && other->marker != waiver.marker) {
        position = std::max(position, static_cast<size_t>(other->where.line));
      }
    }
    added[position].push_back(TextLine::fresh(waiver.line));
  }
  std::vector<TextLine> lines = std::move(added.front());
  for (size_t i = 0; i < file.lines().size(); ++i) {
    lines.push_back(file.lines()[i]);
    lines.insert(lines.end(), added[i + 1].begin(), added[i + 1].end());
  }
  file.set_lines(std::move(lines));
}

void erase_waivers(TextFile& file, const std::vector<const Waiver*>& waivers) {
  LineEdits edits;
  for (const Waiver* waiver : waivers) {
    edits[waiver->where.line] = std::nullopt;
  }
  file.edit(edits);
}

}  // namespace proctor
