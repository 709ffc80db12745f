#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "process/file_stamp.hpp"

namespace proctor {

struct FolderEvent {
  enum class Kind {
    file_changed,  // it appeared, was written, got another mode or went away
    file_closed,   // it had been open for writing, which does not mean that it was written
    folder_made,
    folder_moved_in,
    folder_moved_out,
    lost,  // the kernel dropped events
  };
  Kind kind;
  std::string path;  // a folder's ends in a slash
};

// The kernel's reports of what happens in folders.
class FolderEvents {
 public:
  FolderEvents() = default;
  FolderEvents(const FolderEvents&) = delete;
  ~FolderEvents();

  // If the kernel refuses, no folder can be followed.
  void open();
  // Is readable when there are events. It is -1 unless `open` succeeded.
  int descriptor() const { return m_inotify.get(); }

  // Follows an open folder, and reports its entries under `path`. Returns false if changes to it may go
  // unreported, because a limit was reached or because other machines can write to it.
  bool follow(int folder, const std::string& path);
  // Stops following the folder and those in it.
  void drop(const std::string& path);
  // Returns the events so far, and does not wait.
  std::vector<FolderEvent> take();

 private:
  bool is_local(int folder);

  Descriptor m_inotify;
  std::map<int, std::string> m_folders;  // by watch descriptor
  std::map<uint64_t, bool> m_local_devices;
};

}  // namespace proctor
