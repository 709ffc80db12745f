#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/time.hpp"
#include "inputs/checkout_scan.hpp"

namespace proctor {

struct PathChange {
  enum class Kind {
    changed,
    appeared,
    went_away,
    unknown_entry,  // something happened in this folder, and its name is not known
  };
  std::string path;
  Kind kind;
};

// Finds every change to a scanned checkout. It relies on the kernel's events where they are complete, and
// compares stamps elsewhere. Its arguments must outlive it, and nothing else may use them meanwhile.
class ChangeWatch {
 public:
  ChangeWatch(const CheckoutScan& scan, CheckoutPaths& paths, FolderEvents& events);
  ChangeWatch(const ChangeWatch&) = delete;
  ChangeWatch& operator=(const ChangeWatch&) = delete;
  ~ChangeWatch();

  // These two append the changes that they have not reported before. See `Checkout::refresh` and `verify`.
  bool refresh(std::vector<PathChange>& changes);
  void verify(std::vector<PathChange>& changes);
  // For a file of which the kernel says nothing.
  void note_new_file(const std::string& path);

 private:
  void follow_events();
  void handle_events();
  void adopt_folder(const std::string& path, bool is_new);
  void judge_new_files();
  void compare_file(const CheckoutScan::File& file);
  void compare_unfollowed();
  void report(const std::string& path, PathChange::Kind kind);

  const CheckoutScan& m_scan;
  CheckoutPaths& m_paths;
  FolderEvents& m_events;

  std::mutex m_mutex;  // for all that follows, and for m_paths and m_events
  bool m_lost_events = false;
  std::vector<const CheckoutScan::File*> m_unfollowed_files;
  std::map<std::string, FileStamp> m_unfollowed_folders;
  // Files that were not in the scan, by folder. Git is asked about them late, when a tool that writes a
  // .gitignore into its new folder has done so.
  std::map<std::string, std::set<std::string>> m_new_files;
  std::set<std::string> m_reported;
  std::vector<PathChange> m_fresh;
  Seconds m_next_comparison{0};

  Descriptor m_stop;
  std::thread m_thread;
};

}  // namespace proctor
