#include "waivers/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "waivers/diff.hpp"
#include "waivers/merge_input.hpp"
#include "waivers/order.hpp"
#include "waivers/precedence.hpp"

namespace proctor {
namespace {

// Applies the changes of `other` to `primary`. The result keeps the line order and the encoding of `primary`.
class WaiverMerger {
 public:
  WaiverMerger(const MergeInput& base, const MergeInput& primary, const MergeInput& other,
               SameMarker same_marker)
      : m_base(base),
        m_primary(primary),
        m_other(other),
        m_same_marker(same_marker),
        m_primary_pairs(pair_lines(primary, base)),
        m_other_pairs(pair_lines(other, base)),
        m_primary_line_of(base.size()),
        m_inserted(primary.size() + 1),
        m_sortable(sortable(primary.waivers)) {
    for (size_t i = 0; i < primary.size(); ++i) {
      if (m_primary_pairs[i]) {
        m_primary_line_of[*m_primary_pairs[i]] = i;
      }
    }
    const auto orders = orders_of(m_sortable);
    const auto shared = std::ranges::find_first_of(orders, orders_of(sortable(other.waivers)));
    m_order = shared == orders.end() ? std::nullopt : std::optional(*shared);
  }

  MergedWaivers merge() && {
    place_other_lines();
    std::set<std::optional<size_t>> kept_by_other(m_other_pairs.begin(), m_other_pairs.end());
    for (size_t i = 0; i <= m_primary.size(); ++i) {
      for (const size_t line : m_inserted[i]) {
        if (m_other.waiver(line) != nullptr && winner(m_other.keys[line]) == Winner::other) {
          emit_next_of(m_other.keys[line]);
        } else {
          emit_or_conflict(m_other, line);
        }
      }
      if (i == m_primary.size()) {
        break;
      }
      const std::string& key = m_primary.keys[i];
      if (m_primary.waiver(i) == nullptr) {
        if (!m_primary_pairs[i] || kept_by_other.contains(m_primary_pairs[i])) {
          emit(m_primary, i);
        }
      } else if (winner(key) != Winner::other) {
        emit_or_conflict(m_primary, i);
      } else if (replaced_in_place(key)) {
        emit_next_of(key);
      }
    }
    m_merged.file = m_primary.file;
    m_merged.file.set_lines(std::move(m_lines));
    return std::move(m_merged);
  }

 private:
  enum class Winner { primary, other, neither };

  // Decides which side's lines are kept for a waiver. `neither` means a conflict.
  Winner winner(const std::string& name) {
    const auto [known, is_new] = m_winners.try_emplace(name, Winner::neither);
    // The first pass compares the text, so that a change of spacing is merged too. If that finds a conflict,
    // the second pass ignores spacing, so that a change of content wins.
    for (const bool by_text : {true, false}) {
      const auto agree = [&](const MergeInput& a, const MergeInput& b) {
        return std::ranges::equal(a.indices_of(name), b.indices_of(name), [&](size_t x, size_t y) {
          return by_text ? a.waiver(x)->line == b.waiver(y)->line
                         : equal_but_for_spacing(*a.waiver(x), *b.waiver(y));
        });
      };
      if (is_new && known->second == Winner::neither) {
        known->second = agree(m_other, m_base) || agree(m_other, m_primary) ? Winner::primary
                        : agree(m_primary, m_base)                          ? Winner::other
                                                                            : Winner::neither;
      }
    }
    if (is_new && known->second == Winner::neither && m_same_marker == SameMarker::keep_ours &&
        have_same_marker(name)) {
      known->second = m_primary.side == MergeSide::ours ? Winner::primary : Winner::other;
      m_merged.settled.push_back(conflict_over(name));
    }
    return known->second;
  }

  bool have_same_marker(const std::string& name) const {
    const LineIndices& primary = m_primary.indices_of(name);
    const LineIndices& other = m_other.indices_of(name);
    return !primary.empty() && !other.empty() &&
           m_primary.waiver(primary.back())->marker == m_other.waiver(other.back())->marker;
  }

  const MergeInput& ours() const { return m_primary.side == MergeSide::ours ? m_primary : m_other; }
  const MergeInput& theirs() const { return m_primary.side == MergeSide::ours ? m_other : m_primary; }

  WaiverConflict conflict_over(const std::string& name) const {
    const auto first_line = [&](const MergeInput& of) {
      return of.indices_of(name).empty() ? 0 : static_cast<int>(of.indices_of(name).front() + 1);
    };
    return {name, first_line(m_base) > 0, first_line(ours()), first_line(theirs()),
            static_cast<int>(m_lines.size() + 1)};
  }

  // If both sides have equally many lines for a waiver, the other side's lines take the positions of the
  // primary's.
  bool replaced_in_place(const std::string& name) const {
    return m_primary.indices_of(name).size() == m_other.indices_of(name).size();
  }

  // Returns the line of the primary side that corresponds to this line of the other side. `next` is the
  // primary's line after the last one that corresponded.
  std::optional<size_t> counterpart(size_t line, size_t next) const {
    const std::string& key = m_other.keys[line];
    const LineIndices& same = m_primary.indices_of(key);
    if (m_other_pairs[line] && m_primary_line_of[*m_other_pairs[line]]) {
      return m_primary_line_of[*m_other_pairs[line]];
    }
    if (m_other.waiver(line) != nullptr) {
      const LineIndices& own = m_other.indices_of(key);
      const auto rank = static_cast<size_t>(std::ranges::lower_bound(own, line) - own.begin());
      return replaced_in_place(key) ? std::optional(same[rank]) : std::nullopt;
    }
    // Both sides may have added the same comment or the same paragraph.
    if (key != "\n" && same.size() == 1 && m_other.indices_of(key).size() == 1) {
      return same.front();
    }
    const auto key_at = [](const MergeInput& input, size_t at) {
      return at < input.size() ? input.keys[at] : "";
    };
    const bool alike =
        key_at(m_primary, next) == key && key_at(m_primary, next + 1) == key_at(m_other, line + 1);
    return alike && !m_primary_pairs[next] ? std::optional(next) : std::nullopt;
  }

  bool needs_insertion(size_t line, bool has_counterpart) {
    const std::string& key = m_other.keys[line];
    if (m_other.waiver(line) == nullptr) {
      return !has_counterpart && !m_other_pairs[line];
    }
    return (winner(key) == Winner::other && !replaced_in_place(key)) ||
           (winner(key) == Winner::neither && m_primary.indices_of(key).empty());
  }

  // Moves the position past the lines that only the primary side added there.
  size_t past_additions(size_t position) const {
    while (position < m_primary.size() && !m_primary_pairs[position] &&
           (m_primary.waiver(position) == nullptr || m_other.indices_of(m_primary.keys[position]).empty())) {
      ++position;
    }
    return position;
  }

  // Returns the position nearest to `wanted` at which the waiver keeps the file sorted.
  size_t sorted_position(const Waiver& waiver, size_t wanted) const {
    const auto& all = m_sortable;
    const auto key = [&](const Waiver& of) { return sort_key(of, *m_order); };
    const auto [first, last] = std::ranges::equal_range(all, key(waiver), {}, key);
    return std::clamp(wanted, first == all.begin() ? 0 : static_cast<size_t>(std::prev(first)->where.line),
                      last == all.end() ? m_primary.size() : static_cast<size_t>(last->where.line - 1));
  }

  // A new line goes after the line that it follows on its own side. A new comment stays with the waiver below
  // it.
  void place_other_lines() {
    size_t next = 0;
    LineIndices waiting;
    const auto put_waiting = [&](size_t position) {
      m_inserted[position].insert(m_inserted[position].end(), waiting.begin(), waiting.end());
      waiting.clear();
    };
    for (size_t line = 0; line < m_other.size(); ++line) {
      const auto same = counterpart(line, next);
      const Waiver* waiver = m_other.waiver(line);
      const bool is_new = needs_insertion(line, same.has_value());
      if (is_new) {
        waiting.push_back(line);
      }
      if (same) {
        put_waiting(waiver != nullptr && m_order && is_new ? sorted_position(*waiver, *same) : *same);
        next = *same + 1;
      } else if (is_new && waiver != nullptr) {
        next = m_order ? sorted_position(*waiver, next) : past_additions(next);
        put_waiting(next);
      }
    }
    put_waiting(past_additions(next));
  }

  void emit(const MergeInput& input, size_t line) {
    const TextLine& text = input.file.lines()[line];
    m_lines.push_back(&input == &m_primary ? text : TextLine::fresh(text.text));
    m_merged.origins.push_back({input.side, static_cast<int>(line + 1)});
  }

  // The other side's lines for one waiver are written in their own order, because the last of them wins.
  void emit_next_of(const std::string& name) {
    emit(m_other, m_other.indices_of(name).at(m_emitted[name]++));
  }

  void emit_or_conflict(const MergeInput& input, size_t line) {
    const std::string& name = input.keys[line];
    if (input.waiver(line) == nullptr || winner(name) != Winner::neither) {
      emit(input, line);
      return;
    }
    if (line != input.indices_of(name).front()) {
      return;
    }
    m_merged.conflicts.push_back(conflict_over(name));
    for (const auto& [marker, side] :
         {std::pair{"<<<<<<< ours", &ours()}, {"=======", &theirs()}, {">>>>>>> theirs", nullptr}}) {
      m_lines.push_back(TextLine::fresh(marker));
      m_merged.origins.emplace_back();
      for (const size_t position : side != nullptr ? side->indices_of(name) : LineIndices{}) {
        emit(*side, position);
      }
    }
  }

  const MergeInput& m_base;
  const MergeInput& m_primary;
  const MergeInput& m_other;
  SameMarker m_same_marker;
  LinePairs m_primary_pairs;
  LinePairs m_other_pairs;
  LinePairs m_primary_line_of;  // for each line of the base, its index in the primary side
  // For each line of the primary side, the other side's lines that are inserted before it.
  std::vector<LineIndices> m_inserted;
  std::vector<Waiver> m_sortable;  // the primary side's waivers that count for its sort order
  std::optional<WaiverOrder> m_order;
  std::unordered_map<std::string, Winner> m_winners;
  std::unordered_map<std::string, size_t> m_emitted;
  std::vector<TextLine> m_lines;
  MergedWaivers m_merged;
};

}  // namespace

std::string WaiverConflict::describe(const std::string& ours, const std::string& theirs) const {
  if (our_line == 0 || their_line == 0) {
    return fmt::format("{} deletes the waiver of '{}', while {} changes it", our_line == 0 ? ours : theirs,
                       name, our_line == 0 ? theirs : ours);
  }
  return fmt::format("{} and {} each {} the waiver of '{}' in their own way", ours, theirs,
                     in_base ? "change" : "add", name);
}

MergedWaivers merge_waivers(const TextFile& base, const TextFile& ours, const TextFile& theirs,
                            SameMarker same_marker) {
  const MergeInput old(base, MergeSide::ours);
  const MergeInput our(ours, MergeSide::ours);
  const MergeInput their(theirs, MergeSide::theirs);
  const auto layout_change = [&](const MergeInput& side) {
    return std::tuple(reorders(side, old), !base.lines().empty() && !side.file.saved_like(base));
  };
  const bool their_layout = (ours.bytes() == base.bytes() && theirs.bytes() != base.bytes()) ||
                            layout_change(their) > layout_change(our);
  MergedWaivers merged = their_layout ? WaiverMerger(old, their, our, same_marker).merge()
                                      : WaiverMerger(old, our, their, same_marker).merge();
  if (merged.conflicts.empty()) {
    keep_precedence(merged, old.waivers, our.waivers, their.waivers);
  }
  return merged;
}

}  // namespace proctor
