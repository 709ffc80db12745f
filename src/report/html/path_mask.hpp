#pragma once

#include <string>
#include <utility>
#include <vector>

namespace proctor {

// Absolute paths that a reader is not to see.
struct PrivatePaths {
  std::vector<std::string> folders;  // a path inside one is shown relative to it
  std::vector<std::string> files;    // only the file's name is shown
};

// A server calls this once, before it starts its threads. Every later PathMask hides these paths too, so that
// no page can forget them.
void set_server_paths(PrivatePaths paths);

class PathMask {
 public:
  explicit PathMask(const std::vector<std::string>& more_folders = {});

  void hide_in(std::string& text) const;

 private:
  void add(std::string path, std::string shown);

  std::vector<std::pair<std::string, std::string>> m_replacements;  // longest first, as paths may be nested
};

}  // namespace proctor
