#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace proctor {

// A path on which an observed result depends, or which it has made.
struct ObservedPath {
  // The numbers are stored.
  enum class Use {
    read = 0,      // its kind, mode and content count, or its absence
    listed = 1,    // the folder's names count, and their kinds
    examined = 2,  // only its kind counts, or its absence
    made = 3,      // the test made it, so it does not count as a name in its folder
    // The test looked for it and then made it, as with a cache. It must be absent, or as the test left it.
    cached = 4,
    replaced = 5,  // the test wrote it without looking, so it must be absent or any plain file
  };

  std::string path;  // as in ObservedAccess
  Use use = Use::read;

  auto operator<=>(const ObservedPath&) const = default;
};

// True for ".", and for "..", "../.." and so on.
bool is_root_or_above(std::string_view path);
std::string parent_path(const std::string& path);
std::string path_in_folder(const std::string& folder, const std::string& name);
// True if the path is the folder, or lies in it.
bool is_at_or_below(std::string_view path, std::string_view folder);

}  // namespace proctor
