#include "waivers/merge_input.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "waivers/edit.hpp"

namespace proctor {

MergeInput::MergeInput(const TextFile& from, MergeSide as)
    : file(from), side(as), waivers(waivers_in(from, "")), m_waiver_at(from.lines().size()) {
  for (const Waiver& waiver : waivers.all()) {
    m_waiver_at[static_cast<size_t>(waiver.where.line - 1)] = &waiver;
  }
  for (size_t i = 0; i < size(); ++i) {
    keys.push_back(waiver(i) != nullptr ? waiver(i)->name() : "\n" + std::string(trim(from.lines()[i].text)));
    m_indices_by_key[keys.back()].push_back(i);
  }
}

LinePairs pair_lines(const MergeInput& side, const MergeInput& base) {
  LinePairs pairs(side.size());
  std::vector<bool> taken(base.size());
  const auto try_pair = [&](size_t line, size_t old) {
    if (!pairs[line] && old < base.size() && !taken[old] && side.keys[line] == base.keys[old]) {
      pairs[line] = old;
      taken[old] = true;
    }
  };
  for (size_t i = 0; i < side.size(); ++i) {
    if (const LineIndices& old = base.indices_of(side.keys[i]);
        old.size() == 1 && side.indices_of(side.keys[i]).size() == 1) {
      try_pair(i, old.front());
    }
  }
  for (size_t i = 0; i < side.size(); ++i) {
    if (i == 0 || pairs[i - 1]) {
      try_pair(i, i == 0 ? 0 : *pairs[i - 1] + 1);
    }
  }
  for (size_t i = side.size(); i > 0; --i) {
    if (i == side.size() || pairs[i]) {
      try_pair(i - 1, (i == side.size() ? base.size() : *pairs[i]) - 1);
    }
  }
  std::unordered_map<std::string, size_t> tried;
  for (size_t i = 0; i < side.size(); ++i) {
    const LineIndices& old = base.indices_of(side.keys[i]);
    for (size_t& next = tried[side.keys[i]]; !pairs[i] && next < old.size(); ++next) {
      try_pair(i, old[next]);
    }
  }
  return pairs;
}

bool reorders(const MergeInput& side, const MergeInput& base) {
  LineIndices old_indices;
  for (size_t i = 0; i < side.size(); ++i) {
    if (const LineIndices& old = base.indices_of(side.keys[i]);
        old.size() == 1 && side.indices_of(side.keys[i]).size() == 1) {
      old_indices.push_back(old.front());
    }
  }
  return !std::ranges::is_sorted(old_indices);
}

}  // namespace proctor
