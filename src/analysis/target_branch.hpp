#pragma once

#include <string>
#include <unordered_map>

namespace proctor {

// The branch that a change is meant for, as far as its newest commits. Empty where there is none.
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
