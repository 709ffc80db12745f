#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "executor/link/file_tree.hpp"
#include "process/folder_events.hpp"

namespace proctor {

// Finds the files of a host's workspace that are no longer as the controller has sent them, and those that it
// has not sent. On a local file system the kernel says where to look. Elsewhere the files are compared in
// turn, within a small share of the time, and new ones are found only after `suspect_everything`.
class AlterationWatch {
 public:
  // `on_progress` is called for each file that is looked at.
  explicit AlterationWatch(
      std::string root, std::function<void()> on_progress = [] {});

  void add(const std::string& path, const FileStamp& stamp);
  void forget(const std::string& path) { m_files.erase(path); }
  void suspect_everything() { suspect_all_in(""); }
  // These two return each file only once. The second finds what had appeared when the first was last called.
  std::vector<std::string> take_altered();
  std::vector<std::string> take_added();

 private:
  bool follow(const std::string& folder);
  void suspect_all_in(const std::string& folder);
  void compare(const std::string& path, std::vector<std::string>& altered);
  void search(const std::string& folder, std::vector<std::string>& added);
  void note_if_new(const std::string& path, std::vector<std::string>& added);

  std::string m_root;
  std::function<void()> m_on_progress;
  FileListing m_files;
  std::set<std::string> m_reported;
  // As in events, a folder's path ends in a slash, unless it is the root's.
  std::set<std::string> m_sent_folders{""};
  std::set<std::string> m_unsearched;
  std::set<std::string> m_maybe_new;
  FolderEvents m_events;
  std::set<std::string> m_suspects;
  bool m_follows_all = true;
  std::string m_last_in_turn;
  Seconds m_last_turn = steady_now();
};

}  // namespace proctor
