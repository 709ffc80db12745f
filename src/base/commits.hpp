#pragma once

// Facts about commits. The git folder finds them out, and code that may not ask git works from them.

#include <string>
#include <unordered_map>
#include <vector>

#include "base/time.hpp"

namespace proctor {

// What one commit did to a file.
struct FileCommit {
  std::string id;
  WallTime written;
  std::string author;
  std::string subject;
  std::vector<std::string> added;  // lines
  std::vector<std::string> removed;
};

// Newest first.
using FileHistory = std::vector<FileCommit>;

// The newest commits of the branch that a change is meant for. It is empty if there is no such branch.
struct TargetBranch {
  struct Commit {
    size_t age = 0;          // 0 for the tip
    bool in_change = false;  // false for what the branch has gained since the change left it
  };

  std::string name;
  std::unordered_map<std::string, Commit> commits;
  size_t fork_age = 0;  // of the newest commit that the change holds
};

}  // namespace proctor
