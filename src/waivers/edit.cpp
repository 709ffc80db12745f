#include "waivers/edit.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "waivers/lifting.hpp"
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

void replace_waivers(TextFile& file, const Replacements& replacements) {
  const Waivers present = waivers_in(file, "");
  const bool is_sorted = !orders_of(sortable(present)).empty();
  std::vector<TextLine> lines;
  std::vector<Waiver> to_sort;
  for (size_t i = 0; i < file.lines().size(); ++i) {
    const TextLine& old = file.lines()[i];
    const auto found = replacements.find(static_cast<int>(i + 1));
    if (found == replacements.end()) {
      lines.push_back(old);
      continue;
    }
    for (const std::string& text : found->second) {
      const Waiver waiver = parse_waiver(text).value().value();
      if (text == trim(old.text)) {
        lines.push_back(old);
      } else if (is_sorted && waiver.marker && present.naming(waiver.test).size() == 1) {
        to_sort.push_back(waiver);
      } else {
        lines.push_back(TextLine::fresh(text));
      }
    }
  }
  file.set_lines(std::move(lines));
  insert_waivers(file, std::move(to_sort));
}

Waivers without_lines(const Waivers& waivers, const std::vector<const Waiver*>& removed) {
  const std::set<const Waiver*> gone(removed.begin(), removed.end());
  std::vector<Waiver> kept;
  std::ranges::copy_if(waivers.all(), std::back_inserter(kept),
                       [&](const Waiver& waiver) { return !gone.contains(&waiver); });
  return Waivers(std::move(kept));
}

std::vector<const Waiver*> cancellations_of(const Waivers& waivers,
                                            const std::vector<const Waiver*>& removed) {
  const Waivers after = without_lines(waivers, removed);
  std::vector<const Waiver*> idle;
  for (const Waiver& line : waivers.all()) {
    if (cancels_something(waivers, line) && !cancels_something(after, line) &&
        std::ranges::count(removed, &line) == 0) {
      idle.push_back(&line);
    }
  }
  return idle;
}

}  // namespace proctor
