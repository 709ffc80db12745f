#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// What the file system knows of a file. No program can set `changed_ns`, so a file whose stamp is the same
// has not been written, provided that the stamp had settled.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  uint32_t mode = 0;
  uint32_t links = 0;

  bool operator==(const FileStamp&) const = default;
  // False if the file changed so recently that another change could get the same time.
  bool has_settled() const;
  std::string text() const;
};

enum class Links { follow, keep };

// These return nothing, and set errno, if the file cannot be examined. An empty `path` means `folder` itself,
// which may then be any open file.
std::optional<FileStamp> stamp_at(int folder, const std::string& path, Links links = Links::keep);
std::optional<FileStamp> stamp_of(const std::string& path, Links links = Links::keep);
// Waits a moment, if that lets the stamp settle.
std::optional<FileStamp> settled_stamp_at(int folder, const std::string& path, Links links = Links::keep);

struct FolderEntry {
  std::string name;
  bool is_folder = false;  // a link to a folder is none
};

using FolderEntries = std::vector<FolderEntry>;

// These list a folder, in no order. They return nothing, and set errno, if it cannot be read.
std::optional<FolderEntries> list_folder(int folder);
std::optional<FolderEntries> list_folder(const std::string& path);

// True if `path` is `folder` or lies in it. Neither ends in a slash, and an empty `folder` holds every path.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace proctor
