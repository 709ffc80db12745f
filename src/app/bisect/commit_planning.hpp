#pragma once

// Plans the test that is being bisected, at whichever commit is checked out.

#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "app/planning.hpp"
#include "bisect/probe_judge.hpp"
#include "options/bisect_command.hpp"

namespace proctor {

struct BisectTarget {
  std::string test;   // its id as planned
  std::string stage;  // without a shard number
};

// The stages in which the request's flags select the test, and that the executor can serve. It is an error if
// there is none, or if the name means several tests.
std::vector<BisectTarget> find_bisect_targets(const Project& project, const BisectRequest& request,
                                              Diagnostics& diagnostics);

// The plan holds the test, without the waivers that cover all of it, and the steps that it needs. The test
// runs `runs` times, whatever is proven. The error says why this commit cannot be tested.
tl::expected<Planning, JudgedExecution> plan_bisect_target(const Project& project,
                                                           const BisectRequest& request,
                                                           const BisectTarget& target, int runs);

}  // namespace proctor
