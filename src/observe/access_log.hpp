#pragma once

// Sums up what processes do to the paths of a checkout. It is told of each call before the call happens, and
// never learns whether it succeeded.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "observe/file_view.hpp"
#include "record/observation.hpp"

namespace proctor {

enum class PathUse {
  examine,
  open,     // or execute
  alter,    // removes it, or changes its mode or times
  update,   // writes into what is there
  append,   // like `update`, but makes the file if it is missing
  create,   // fails if something is there
  replace,  // whatever is there
};

// Paths start at the checkout's top, which is "".
class AccessLog {
 public:
  // `facts` describe the path before the call.
  void note(const std::string& path, PathUse use, const FileFacts& facts);
  bool has_listed(const std::string& folder) const { return m_listed.contains(folder); }
  void note_listing(const std::string& folder, std::vector<std::string> names);
  // Forgets a path, unless it was opened or written.
  void forget_examined(const std::string& path);

  // Only the first doubt is kept.
  void add_doubt(std::string doubt);
  bool has_doubt() const { return !m_doubt.empty(); }

  // `root` is the project's root, as a path from the top. With a doubt, the lists are empty.
  ObservedAccess summary(const std::string& root) const;

 private:
  struct Entry {
    std::optional<int64_t> read_at_change;  // set if the path was read, to its ctime then
    bool opened = false;
    bool missing = false;
    bool written = false;
    std::optional<FileFacts> before_write;  // set if the processes have tried to make or replace it
  };

  std::map<std::string, Entry> m_entries;
  std::map<std::string, std::vector<std::string>> m_listed;
  std::string m_doubt;
};

}  // namespace proctor
