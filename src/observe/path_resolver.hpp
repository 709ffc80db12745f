#pragma once

// Follows a path as the kernel would for another process, and says where it touches the checkout.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "observe/file_view.hpp"

namespace proctor {

struct FilePlace {
  std::string path;                   // by which the observer reaches it
  std::optional<std::string> inside;  // the path from the checkout's top, which is ""
  FileFacts facts;

  bool is(FileFacts::Kind kind) const { return facts.kind == kind; }
};

struct PathLookup {
  std::string_view text;
  bool follows_last_link = true;
  FilePlace start;   // of a relative path
  FilePlace root;    // of an absolute one, and the end of every climb through ".."
  std::string self;  // the process's folder in /proc
};

struct ResolvedPath {
  std::vector<FilePlace> way;  // the checkout's links and folders before `end`, and paths sought below it
  FilePlace end;
  bool is_complete = true;  // if false, the kernel gives up at `end`
};

// The checkout is known by the identity of its top, so it is found wherever a process has mounted it.
class PathResolver {
 public:
  // `top` is an absolute path without links.
  PathResolver(const FileView& files, std::string top);

  // Where a link such as /proc/7/cwd or /proc/7/fd/3 leads. The kernel does not go by the text of those.
  FilePlace behind_proc_link(const std::string& link) const;
  FilePlace child(const FilePlace& folder, std::string_view name) const;
  ResolvedPath resolve(const PathLookup& lookup) const;

 private:
  FilePlace place(std::string path, std::optional<std::string> inside) const;
  FilePlace parent(const FilePlace& folder) const;
  std::optional<size_t> depth_below_top(const FilePlace& folder) const;

  const FileView& m_files;
  std::string m_top;
  FileIdentity m_top_identity;
};

}  // namespace proctor
