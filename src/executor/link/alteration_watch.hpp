#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "executor/link/file_tree.hpp"
#include "process/folder_events.hpp"

namespace proctor {

// Finds the files of a host's workspace that are no longer as the controller has sent them. On a local file
// system the kernel says where to look. Elsewhere the files are compared in turn, within a small share of the
// time.
class AlterationWatch {
 public:
  explicit AlterationWatch(std::string root);

  void add(const std::string& path, const FileStamp& stamp);
  void forget(const std::string& path) { m_files.erase(path); }
  // Each file is returned only once.
  std::vector<std::string> take_altered();

 private:
  bool follow(const std::string& folder);
  void suspect_all_in(const std::string& folder);
  void compare(const std::string& path, std::vector<std::string>& altered);

  std::string m_root;
  FileListing m_files;
  FolderEvents m_events;
  std::set<std::string> m_suspects;
  bool m_follows_all = true;
  std::string m_last_in_turn;
  Seconds m_last_turn = steady_now();
};

}  // namespace proctor
