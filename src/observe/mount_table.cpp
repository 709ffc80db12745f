#include "observe/mount_table.hpp"

#include <fmt/core.h>

#include <optional>
#include <vector>

#include "base/text.hpp"

namespace proctor {
namespace {

// In both paths, "/" is an empty text.
struct MountEntry {
  std::string_view device;
  std::string source;  // the path within the device's file system
  std::string place;
};

std::string mounted_path(std::string_view column) {
  std::string path = replace_all(column == "/" ? "" : column, "\\040", " ");
  path = replace_all(replace_all(path, "\\011", "\t"), "\\012", "\n");
  return replace_all(path, "\\134", "\\");
}

std::vector<MountEntry> parse_mounts(std::string_view table) {
  constexpr size_t k_device = 2;
  constexpr size_t k_source = 3;
  constexpr size_t k_place = 4;
  std::vector<MountEntry> mounts;
  for (const std::string_view line : lines(table)) {
    if (const auto columns = split(line, ' '); columns.size() > k_place) {
      mounts.push_back({columns[k_device], mounted_path(columns[k_source]), mounted_path(columns[k_place])});
    }
  }
  return mounts;
}

// Returns the rest of the path, which is empty or starts with a slash, if the path is the folder or lies in
// it.
std::optional<std::string> rest_below(std::string_view path, std::string_view folder) {
  const bool is_below =
      path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
  return is_below ? std::optional(std::string(path.substr(folder.size()))) : std::nullopt;
}

}  // namespace

std::string doubt_about_mounts(std::string_view table, std::string_view top) {
  const std::vector<MountEntry> mounts = parse_mounts(table);
  // A mount that a later one hides is examined too, because the table does not say that it is hidden.
  for (const MountEntry& holder : mounts) {
    const auto way_to_top = rest_below(top, holder.place);
    if (!way_to_top) {
      continue;
    }
    for (const MountEntry& other : mounts) {
      const auto part = other.device == holder.device ? rest_below(other.source, holder.source + *way_to_top)
                                                      : std::nullopt;
      if (part && !part->empty() && rest_below(other.place, top) != part) {
        return fmt::format("'{}' is also mounted at {}", part->substr(1), other.place);
      }
    }
  }
  return "";
}

}  // namespace proctor
