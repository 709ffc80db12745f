#pragma once

// The comments about a broken branch, in Markdown.

#include <string>
#include <vector>

#include "server/state/branch_state.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Tells a merged pull request of all the breakages whose culprit it has brought.
std::string culprit_comment(const BranchState& state, int pull, const ServerConfig& config);

// The tests of a breakage that have failed in an open pull request too.
struct InheritedFailure {
  const Breakage* breakage = nullptr;
  std::vector<std::string> tests;
};

std::string inherited_failures_comment(const std::string& branch, const std::string& head,
                                       const std::vector<InheritedFailure>& failures);

}  // namespace proctor
