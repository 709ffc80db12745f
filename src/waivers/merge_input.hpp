#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "catalog/waivers.hpp"
#include "waivers/merge.hpp"

namespace proctor {

using LineIndices = std::vector<size_t>;
using LinePairs = std::vector<std::optional<size_t>>;

// One of the three files of a merge. Each line has a key that identifies it across the files: its waiver's
// name, or else a newline followed by its text.
class MergeInput {
 public:
  MergeInput(const TextFile& from, MergeSide as);
  MergeInput(const MergeInput&) = delete;

  size_t size() const { return m_waiver_at.size(); }
  const Waiver* waiver(size_t line) const { return m_waiver_at[line]; }
  const LineIndices& indices_of(const std::string& key) const {
    static const LineIndices k_no_lines;
    const auto found = m_indices_by_key.find(key);
    return found == m_indices_by_key.end() ? k_no_lines : found->second;
  }

  const TextFile& file;
  MergeSide side;
  Waivers waivers;
  std::vector<std::string> keys;

 private:
  std::vector<const Waiver*> m_waiver_at;
  std::unordered_map<std::string, LineIndices> m_indices_by_key;
};

// For each line of `side`, returns the index of the same line in `base`, if there is one. Unique lines are
// paired first. Repeated lines, such as blank ones, are then paired by their neighbours (Heckel's method).
LinePairs pair_lines(const MergeInput& side, const MergeInput& base);

// True if the lines that are unique in both files stand in a different order in `side`.
bool reorders(const MergeInput& side, const MergeInput& base);

}  // namespace proctor
