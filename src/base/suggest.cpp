#include "base/suggest.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_suggestions = 3;
constexpr size_t k_max_listed = 24;
constexpr size_t k_max_edits = 8;

// Counts the insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. A result
// above `limit` only means that they are too far apart. Test names can have hundreds of characters, so only
// the diagonal band of the table that can stay within the limit is computed.
size_t edit_distance(std::string_view a, std::string_view b, size_t limit) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) > limit) {
    return limit + 1;
  }
  std::vector<size_t> before(b.size() + 1, limit + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1, limit + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    const size_t first = i > limit ? i - limit : 1;
    size_t best = row[first - 1] = first == 1 ? i : limit + 1;
    for (size_t j = first; j <= std::min(b.size(), i + limit); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
      best = std::min(best, row[j]);
    }
    if (best > limit) {
      return limit + 1;
    }
    before.swap(previous);
    previous.swap(row);
  }
  return previous[b.size()];
}

}  // namespace

std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string>& candidates) {
  const std::string wanted = lower(name);
  size_t limit = std::clamp<size_t>((wanted.size() + 1) / 3, 1, k_max_edits);
  std::vector<std::string> closest;
  std::vector<std::string> containing;
  const auto add = [](std::vector<std::string>& names, const std::string& candidate) {
    if (names.size() < k_max_suggestions && std::ranges::find(names, candidate) == names.end()) {
      names.push_back(candidate);
    }
  };
  for (const std::string& candidate : candidates) {
    const std::string other = lower(candidate);
    const size_t distance = edit_distance(wanted, other, limit);
    if (distance < limit) {
      limit = distance;
      closest.clear();
    }
    if (distance == limit) {
      add(closest, candidate);
    } else if (wanted.size() > 2 && other.size() > 2 &&
               (contains(other, wanted) || wanted.starts_with(other))) {
      add(containing, candidate);
    }
  }
  return closest.empty() ? containing : closest;
}

std::string did_you_mean(const std::vector<std::string>& names) {
  return names.empty() ? "" : "; did you mean '" + join(names, "' or '") + "'?";
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  const auto nearest = nearest_names(name, candidates);
  if (!nearest.empty() || candidates.empty()) {
    return did_you_mean(nearest);
  }
  return "; choose from " + join_some(candidates, k_max_listed);
}

}  // namespace proctor
