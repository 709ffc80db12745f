#include "waivers/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "waivers/diff.hpp"
#include "waivers/edit.hpp"
#include "waivers/order.hpp"
#include "waivers/precedence.hpp"

namespace proctor {
namespace {

using Places = std::vector<size_t>;
using Counterparts = std::vector<std::optional<size_t>>;

// One of the three files. A line's key is its waiver's name, or else its text.
class MergeInput {
 public:
  MergeInput(const TextFile& from, MergeSide as)
      : file(from), side(as), waivers(waivers_in(from, "")), m_waiver_at(from.lines().size()) {
    for (const Waiver& waiver : waivers.all()) {
      m_waiver_at[static_cast<size_t>(waiver.where.line - 1)] = &waiver;
    }
    for (size_t i = 0; i < size(); ++i) {
      keys.push_back(waiver(i) != nullptr ? waiver(i)->name()
                                          : "\n" + std::string(trim(from.lines()[i].text)));
      m_places[keys.back()].push_back(i);
    }
  }
  MergeInput(const MergeInput&) = delete;

  size_t size() const { return m_waiver_at.size(); }
  const Waiver* waiver(size_t line) const { return m_waiver_at[line]; }
  const Places& places(const std::string& key) const {
    static const Places k_nowhere;
    const auto found = m_places.find(key);
    return found == m_places.end() ? k_nowhere : found->second;
  }

  const TextFile& file;
  MergeSide side;
  Waivers waivers;
  std::vector<std::string> keys;

 private:
  std::vector<const Waiver*> m_waiver_at;
  std::unordered_map<std::string, Places> m_places;
};

// For each line of `side`, the same line in `base`. Unique lines pair up first, and repeated ones, such as
// blank lines, by their neighbours (Heckel's method).
Counterparts pair_lines(const MergeInput& side, const MergeInput& base) {
  Counterparts pairs(side.size());
  std::vector<bool> taken(base.size());
  const auto try_pair = [&](size_t line, size_t old) {
    if (!pairs[line] && old < base.size() && !taken[old] && side.keys[line] == base.keys[old]) {
      pairs[line] = old;
      taken[old] = true;
    }
  };
  for (size_t i = 0; i < side.size(); ++i) {
    if (const Places& old = base.places(side.keys[i]);
        old.size() == 1 && side.places(side.keys[i]).size() == 1) {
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
    const Places& old = base.places(side.keys[i]);
    for (size_t& next = tried[side.keys[i]]; !pairs[i] && next < old.size(); ++next) {
      try_pair(i, old[next]);
    }
  }
  return pairs;
}

bool reorders(const MergeInput& side, const MergeInput& base) {
  Places old_places;
  for (size_t i = 0; i < side.size(); ++i) {
    if (const Places& old = base.places(side.keys[i]);
        old.size() == 1 && side.places(side.keys[i]).size() == 1) {
      old_places.push_back(old.front());
    }
  }
  return !std::ranges::is_sorted(old_places);
}

// Carries the changes of `other` into the lines of `frame`.
class WaiverMerger {
 public:
  WaiverMerger(const MergeInput& base, const MergeInput& frame, const MergeInput& other)
      : m_base(base),
        m_frame(frame),
        m_other(other),
        m_frame_pairs(pair_lines(frame, base)),
        m_other_pairs(pair_lines(other, base)),
        m_frame_line_of(base.size()),
        m_inserted(frame.size() + 1),
        m_sortable(sortable(frame.waivers)) {
    for (size_t i = 0; i < frame.size(); ++i) {
      if (m_frame_pairs[i]) {
        m_frame_line_of[*m_frame_pairs[i]] = i;
      }
    }
    const auto orders = orders_of(m_sortable);
    const auto shared = std::ranges::find_first_of(orders, orders_of(sortable(other.waivers)));
    m_order = shared == orders.end() ? std::nullopt : std::optional(*shared);
  }

  MergedWaivers merge() && {
    place_other_lines();
    std::set<std::optional<size_t>> kept_by_other(m_other_pairs.begin(), m_other_pairs.end());
    for (size_t i = 0; i <= m_frame.size(); ++i) {
      for (const size_t line : m_inserted[i]) {
        if (m_other.waiver(line) != nullptr && winner(m_other.keys[line]) == Winner::other) {
          emit_next_of(m_other.keys[line]);
        } else {
          emit_or_conflict(m_other, line);
        }
      }
      if (i == m_frame.size()) {
        break;
      }
      const std::string& key = m_frame.keys[i];
      if (m_frame.waiver(i) == nullptr) {
        if (!m_frame_pairs[i] || kept_by_other.contains(m_frame_pairs[i])) {
          emit(m_frame, i);
        }
      } else if (winner(key) != Winner::other) {
        emit_or_conflict(m_frame, i);
      } else if (replaced_in_place(key)) {
        emit_next_of(key);
      }
    }
    m_merged.file = m_frame.file;
    m_merged.file.set_lines(std::move(m_lines));
    return std::move(m_merged);
  }

 private:
  enum class Winner { frame, other, neither };

  Winner winner(const std::string& name) {
    const auto [known, fresh] = m_winners.try_emplace(name, Winner::neither);
    // A change of spacing is carried over too, but gives way to a real one.
    for (const bool by_text : {true, false}) {
      const auto agree = [&](const MergeInput& a, const MergeInput& b) {
        return std::ranges::equal(a.places(name), b.places(name), [&](size_t x, size_t y) {
          return by_text ? a.waiver(x)->line == b.waiver(y)->line : say_the_same(*a.waiver(x), *b.waiver(y));
        });
      };
      if (fresh && known->second == Winner::neither) {
        known->second = agree(m_other, m_base) || agree(m_other, m_frame) ? Winner::frame
                        : agree(m_frame, m_base)                          ? Winner::other
                                                                          : Winner::neither;
      }
    }
    return known->second;
  }

  bool replaced_in_place(const std::string& name) const {
    return m_frame.places(name).size() == m_other.places(name).size();
  }

  // The frame's line that stands for this one of the other side. `next` is where the frame has got to.
  std::optional<size_t> counterpart(size_t line, size_t next) const {
    const std::string& key = m_other.keys[line];
    const Places& same = m_frame.places(key);
    if (m_other_pairs[line] && m_frame_line_of[*m_other_pairs[line]]) {
      return m_frame_line_of[*m_other_pairs[line]];
    }
    if (m_other.waiver(line) != nullptr) {
      const Places& own = m_other.places(key);
      const auto rank = static_cast<size_t>(std::ranges::lower_bound(own, line) - own.begin());
      return replaced_in_place(key) ? std::optional(same[rank]) : std::nullopt;
    }
    // Both sides may have added one comment, or one paragraph.
    if (key != "\n" && same.size() == 1 && m_other.places(key).size() == 1) {
      return same.front();
    }
    const auto key_at = [](const MergeInput& input, size_t at) {
      return at < input.size() ? input.keys[at] : "";
    };
    const bool alike = key_at(m_frame, next) == key && key_at(m_frame, next + 1) == key_at(m_other, line + 1);
    return alike && !m_frame_pairs[next] ? std::optional(next) : std::nullopt;
  }

  bool needs_a_place(size_t line, bool has_counterpart) {
    const std::string& key = m_other.keys[line];
    if (m_other.waiver(line) == nullptr) {
      return !has_counterpart && !m_other_pairs[line];
    }
    return (winner(key) == Winner::other && !replaced_in_place(key)) ||
           (winner(key) == Winner::neither && m_frame.places(key).empty());
  }

  // After what the frame itself added there.
  size_t past_additions(size_t place) const {
    while (place < m_frame.size() && !m_frame_pairs[place] &&
           (m_frame.waiver(place) == nullptr || m_other.places(m_frame.keys[place]).empty())) {
      ++place;
    }
    return place;
  }

  size_t sorted_place(const Waiver& waiver, size_t wanted) const {
    const auto& all = m_sortable;
    const auto key = [&](const Waiver& of) { return sort_key(of, *m_order); };
    const auto [first, last] = std::ranges::equal_range(all, key(waiver), {}, key);
    return std::clamp(wanted, first == all.begin() ? 0 : static_cast<size_t>(std::prev(first)->where.line),
                      last == all.end() ? m_frame.size() : static_cast<size_t>(last->where.line - 1));
  }

  // A new line goes after the line that it follows on its own side. New comments stay with the waiver below.
  void place_other_lines() {
    size_t next = 0;
    Places waiting;
    const auto put_waiting = [&](size_t place) {
      m_inserted[place].insert(m_inserted[place].end(), waiting.begin(), waiting.end());
      waiting.clear();
    };
    for (size_t line = 0; line < m_other.size(); ++line) {
      const auto same = counterpart(line, next);
      const Waiver* waiver = m_other.waiver(line);
      const bool is_new = needs_a_place(line, same.has_value());
      if (is_new) {
        waiting.push_back(line);
      }
      if (same) {
        put_waiting(waiver != nullptr && m_order && is_new ? sorted_place(*waiver, *same) : *same);
        next = *same + 1;
      } else if (is_new && waiver != nullptr) {
        next = m_order ? sorted_place(*waiver, next) : past_additions(next);
        put_waiting(next);
      }
    }
    put_waiting(past_additions(next));
  }

  void emit(const MergeInput& input, size_t line) {
    const TextLine& text = input.file.lines()[line];
    m_lines.push_back(&input == &m_frame ? text : TextLine::fresh(text.text));
    m_merged.origins.push_back({input.side, static_cast<int>(line + 1)});
  }

  // The other side's lines of one name keep their order wherever they land, since the last of them wins.
  void emit_next_of(const std::string& name) { emit(m_other, m_other.places(name).at(m_emitted[name]++)); }

  void emit_or_conflict(const MergeInput& input, size_t line) {
    const std::string& name = input.keys[line];
    if (input.waiver(line) == nullptr || winner(name) != Winner::neither) {
      emit(input, line);
      return;
    }
    if (line != input.places(name).front()) {
      return;
    }
    const MergeInput& ours = m_frame.side == MergeSide::ours ? m_frame : m_other;
    const MergeInput& theirs = &ours == &m_frame ? m_other : m_frame;
    const auto first_line = [&](const MergeInput& of) {
      return of.places(name).empty() ? 0 : static_cast<int>(of.places(name).front() + 1);
    };
    m_merged.conflicts.push_back({name, first_line(m_base) > 0, first_line(ours), first_line(theirs),
                                  static_cast<int>(m_lines.size() + 1)});
    for (const auto& [marker, side] :
         {std::pair{"<<<<<<< ours", &ours}, {"=======", &theirs}, {">>>>>>> theirs", nullptr}}) {
      m_lines.push_back(TextLine::fresh(marker));
      m_merged.origins.emplace_back();
      for (const size_t place : side != nullptr ? side->places(name) : Places{}) {
        emit(*side, place);
      }
    }
  }

  const MergeInput& m_base;
  const MergeInput& m_frame;
  const MergeInput& m_other;
  Counterparts m_frame_pairs;
  Counterparts m_other_pairs;
  Counterparts m_frame_line_of;    // for each line of the base
  std::vector<Places> m_inserted;  // the other side's lines that go before each line of the frame
  std::vector<Waiver> m_sortable;  // of the frame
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

MergedWaivers merge_waivers(const TextFile& base, const TextFile& ours, const TextFile& theirs) {
  const MergeInput old(base, MergeSide::ours);
  const MergeInput our(ours, MergeSide::ours);
  const MergeInput their(theirs, MergeSide::theirs);
  const auto layout_change = [&](const MergeInput& side) {
    return std::tuple(reorders(side, old), !base.lines().empty() && !side.file.saved_like(base));
  };
  const bool their_layout = (ours.bytes() == base.bytes() && theirs.bytes() != base.bytes()) ||
                            layout_change(their) > layout_change(our);
  MergedWaivers merged =
      their_layout ? WaiverMerger(old, their, our).merge() : WaiverMerger(old, our, their).merge();
  if (merged.conflicts.empty()) {
    keep_precedence(merged, old.waivers, our.waivers, their.waivers);
  }
  return merged;
}

}  // namespace proctor
