#pragma once

// The checks of a pull request's title and description, which need no GPU.

#include <string>
#include <vector>

#include "forge/events.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Returns one line of Markdown for each thing that the author must fix.
std::vector<std::string> check_pull(const PullChecks& checks, const PullRequest& pull);

// Returns an empty text if there is nothing to report.
std::string checks_comment(const std::vector<std::string>& findings, bool only_waivers);

}  // namespace proctor
