#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/commits.hpp"
#include "base/result.hpp"
#include "process/process.hpp"

namespace proctor {

// Returns git's standard output. If git fails, the error's message is its standard error.
Result<std::string> run_git(Command arguments, Seconds timeout, int abort_fd = -1);

// True also for a checkout that git refuses to use.
bool is_inside_checkout(const std::string& root);

// Every member is empty outside a git checkout, and before the checkout's first commit.
struct SourceState {
  std::string commit;
  // Digests of what differs from the commit. Each is empty if nothing differs.
  std::string tracked_changes;
  std::string untracked_files;

  bool dirty() const { return !tracked_changes.empty() || !untracked_files.empty(); }
};

// `outputs` are absolute paths of files and folders that Proctor itself writes. They do not count as sources.
// Fails if there is a checkout, but git cannot say what state it or one of its submodules is in.
Result<SourceState> source_state(const std::string& root, const std::vector<std::string>& outputs);

struct BranchPoint {
  std::string target;  // the commit that the reference names
  std::string fork;    // the commit at which HEAD branched off from it
};

Result<BranchPoint> branch_point(const std::string& root, const std::string& base);

// The files that have changed since the branch left `base`, including uncommitted and untracked ones.
// A rename gives both paths. They are relative to `root`, so those outside it start with "../".
Result<std::vector<std::string>> changed_paths(const std::string& root, const std::string& base);

// `path` is relative to `root`. Returns nothing if the commit has no such file.
Result<std::optional<std::string>> file_at(const std::string& root, const std::string& commit,
                                           const std::string& path);
// The history follows the file through renames.
Result<FileHistory> file_history(const std::string& root, const std::string& commit, const std::string& path);
bool is_shallow(const std::string& root);
// The path from the top of the checkout to `root`, with a final slash. It is empty at the top, and outside
// git.
std::string checkout_prefix(const std::string& root);

}  // namespace proctor
