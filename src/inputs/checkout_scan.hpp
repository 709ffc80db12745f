#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inputs/checkout_paths.hpp"
#include "inputs/digest_cache.hpp"
#include "process/folder_events.hpp"

namespace proctor {

// What a checkout held when it was read. Paths are those of CheckoutPaths.
struct CheckoutScan {
  struct File {
    std::string path;
    bool is_followed = false;  // its folder is
    FileStamp stamp;
    FileDigest digest{};
  };
  struct Folder {
    FileStamp stamp;
    bool is_followed = false;  // the kernel reports every change in it
  };
  // A file or folder that a link leads to, and that is not among the others.
  struct Target {
    std::string absolute_path;
    std::optional<FileStamp> stamp;
    std::string link;
  };

  std::vector<File> files;  // sorted by path
  std::map<std::string, Folder> folders;
  std::map<std::string, std::string> doubts;  // what is wrong with a path, as in "cannot be read"
  std::vector<Target> targets;
  // For each link that leads to one of `files` or `folders`, the path of that.
  std::map<std::string, std::string> inner_links;

  // The first file whose path does not come before `path`.
  std::vector<File>::const_iterator first_from(std::string_view path) const;
  const File* find(std::string_view path) const;
};

// Lists the files that count, and hashes them. `events` follows each folder before it is listed, so that no
// later change is missed. Without it, the scan is of use only as a snapshot.
CheckoutScan scan_checkout(CheckoutPaths& paths, FolderEvents* events, DigestCache& cache);

}  // namespace proctor
