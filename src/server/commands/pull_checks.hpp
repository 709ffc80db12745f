#pragma once

// The checks of a pull request's title and description, which need no GPU.

#include <string>
#include <vector>

#include "forge/events.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// One line of Markdown for each thing to mend.
std::vector<std::string> check_pull(const PullChecks& checks, const PullRequest& pull);

// Empty when there is nothing to say.
std::string checks_comment(const std::vector<std::string>& findings, bool only_waivers);

}  // namespace proctor
