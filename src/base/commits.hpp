#pragma once

// Facts about commits. The git folder reads them from a repository. They are declared here so that code which
// may not run git can use them.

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
  std::vector<std::string> added;  // the lines that it added
  std::vector<std::string> removed;
};

// The commits that changed one file, newest first.
using FileHistory = std::vector<FileCommit>;

// The newest commits of the branch that a change is to be merged into. It is empty if there is no such
// branch.
struct TargetBranch {
  struct Commit {
    size_t age = 0;          // 0 for the tip; a parent is always older than its children
    bool in_change = false;  // false if the branch gained it after the change forked
  };

  std::string name;
  std::unordered_map<std::string, Commit> commits;
  size_t fork_age = 0;  // the age of the newest commit that the change contains
  // If that commit is a merge, the number of commits that it brings in. They have the next ages.
  size_t merged = 0;
};

}  // namespace proctor
