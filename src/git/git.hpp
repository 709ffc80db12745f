#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/commits.hpp"
#include "base/result.hpp"
#include "process/process.hpp"

namespace proctor {

// Git's output, or else its complaint.
Result<std::string> run_git(Command arguments, Seconds timeout, int abort_fd = -1);

// All empty outside a git checkout, and before its first commit.
struct SourceState {
  std::string commit;
  // Digests of what differs from the commit; empty where nothing does.
  std::string tracked_changes;
  std::string untracked_files;

  bool dirty() const { return !tracked_changes.empty() || !untracked_files.empty(); }
};

// `outputs` are absolute paths of files and folders that Proctor itself writes, and are no sources.
// Fails if git finds a checkout but cannot say what has changed in it.
Result<SourceState> source_state(const std::string& root, const std::vector<std::string>& outputs);

struct BranchPoint {
  std::string target;  // the commit that the reference names
  std::string fork;    // where HEAD left it
};

Result<BranchPoint> branch_point(const std::string& root, const std::string& base);

// What differs between the working tree, untracked files included, and where the branch left `base`.
// A rename gives both paths. They are relative to `root`, so those outside it start with "../".
Result<std::vector<std::string>> changed_paths(const std::string& root, const std::string& base);

// `path` is relative to `root`. Nothing when the commit has no such file.
Result<std::optional<std::string>> file_at(const std::string& root, const std::string& commit,
                                           const std::string& path);
// Follows renames.
Result<FileHistory> file_history(const std::string& root, const std::string& commit, const std::string& path);
bool is_shallow(const std::string& root);
// From the top of the checkout down to `root`, with a final slash; empty at the top, and outside git.
std::string checkout_prefix(const std::string& root);

}  // namespace proctor
