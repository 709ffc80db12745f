#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace proctor {

struct DescribedCommit {
  std::string id;
  std::string author;
  std::string subject;
  bool is_merge = false;
};

// Returns the full id of the commit that `reference` names.
Result<std::string> resolve_commit(const std::string& root, const std::string& reference);

// The line of first parents that leads to `newest`, oldest first. It starts at `oldest`. If a merge has
// brought that commit in, it starts at the last commit of the line that `oldest` contains. Fails if `oldest`
// is no ancestor of `newest`. Both are full ids.
Result<std::vector<DescribedCommit>> first_parent_range(const std::string& root, const std::string& oldest,
                                                        const std::string& newest);

}  // namespace proctor
