#include "executor/remote/remote_paths.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace proctor {

// One path may start with another, so the longest is tried first. What has been put in is not searched again.
std::string replace_paths(const std::string& text, const RemotePaths& from, const RemotePaths& to) {
  using Pair = std::pair<std::string_view, std::string_view>;
  std::array<Pair, 3> pairs{
      {{from.folder, to.folder}, {from.workspace, to.workspace}, {from.program, to.program}}};
  std::ranges::sort(pairs, std::ranges::greater(), [](const Pair& pair) { return pair.first.size(); });
  std::string result;
  size_t copied = 0;
  for (size_t slash = text.find('/'); slash != std::string::npos;
       slash = text.find('/', std::max(slash + 1, copied))) {
    const auto* found = std::ranges::find_if(pairs, [&](const Pair& pair) {
      return !pair.first.empty() && std::string_view(text).substr(slash).starts_with(pair.first);
    });
    if (found != pairs.end()) {
      result.append(text, copied, slash - copied).append(found->second);
      copied = slash + found->first.size();
    }
  }
  return result.append(text, copied);
}

}  // namespace proctor
