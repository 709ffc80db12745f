#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// All empty outside a git checkout, and before its first commit.
struct SourceState {
  std::string commit;
  // Digests of what differs from the commit; empty where nothing does.
  std::string tracked_changes;
  std::string untracked_files;

  bool dirty() const { return !tracked_changes.empty() || !untracked_files.empty(); }
};

// `outputs` are absolute paths of files and folders that Proctor itself writes, and are no sources.
SourceState source_state(const std::string& root, const std::vector<std::string>& outputs);

// What differs between the working tree, untracked files included, and where the branch left `base`.
// A rename gives both paths. They are relative to `root`, so those outside it start with "../".
Result<std::vector<std::string>> changed_paths(const std::string& root, const std::string& base);

}  // namespace proctor
