#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "process/file_stamp.hpp"

namespace proctor {

// Stamps by path. They hold only what is the same on every machine that sees the file, and a folder's stamp
// holds only its mode.
using FileListing = std::map<std::string, FileStamp>;

FileStamp travelling_stamp(FileStamp stamp);
// Reads `FileStamp::text`. Other text gives an empty stamp.
FileStamp parse_stamp(std::string_view text);

// True for a relative path that has no empty part, ".", or "..".
bool is_plain_path(std::string_view path);

// A folder whose files travel. Paths come from the other end of a link, and tests may change the folder at
// any time. So each name is opened within its open folder, and no link is followed.
class FileTree {
 public:
  using Visitor = std::function<void(const std::string& path, const FileStamp& stamp)>;
  enum class Show { travelling, everything };

  // The paths in `excluded` start at `root`.
  explicit FileTree(std::string root, std::vector<std::string> excluded = {});

  const std::string& root() const { return m_root; }
  // False for a path that is not plain, or lies in an excluded folder, in .git or in __pycache__.
  bool travels(std::string_view path) const;

  // Visits `path` and all below it, each folder before its content. An empty path is the root, which is not
  // visited itself. What is missing or may not be read is passed over.
  Result<> list(const std::string& path, const Visitor& visit, Show show = Show::travelling) const;
  // Empty if the path is missing.
  FileStamp stamp(const std::string& path) const;
  Result<Descriptor> open_parent(const std::string& path, bool create) const;
  // With `with_content`, a folder need not be empty. A missing path is no error.
  Result<> remove(const std::string& path, bool with_content) const;

  // The error for the current value of errno. Its kind is `not_found` if the path is missing, and
  // `invalid_input` if it is forbidden.
  Error error_about(std::string_view verb, const std::string& path) const;

 private:
  Result<> list_entry(int parent, const std::string& path, const Visitor& visit, Show show) const;
  Result<> list_content(int folder, const std::string& path, const Visitor& visit, Show show) const;

  std::string m_root;
  std::vector<std::string> m_excluded;
};

// The last part of a path.
std::string entry_name(const std::string& path);
// If this process is root, gives a new entry to the owner of its folder.
void give_to_folder_owner(int folder, const std::string& name);

}  // namespace proctor
