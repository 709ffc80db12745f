#pragma once

// The names and the words of a waiver's pull request. A reason stands only in code blocks, and never in a
// title or a commit message, where a forge would act on a mention or on "fixes #12".

#include <string>

#include "server/waivers/requested_edit.hpp"

namespace proctor {

// Returns the name of the bot's branch. It is the same for all requests that waive, or unwaive, the same
// tests on the same branch, and for all verifications of a branch.
std::string proposal_branch(const WaiverRequest& request, const EditSummary& edit);
// The title is also the commit's message.
std::string proposal_title(const WaiverRequest& request, const EditSummary& edit);
std::string proposal_description(const ServerConfig& config, const WaiverRequest& request,
                                 const EditSummary& edit);

// Returns a Markdown link such as "[#12](...)".
std::string link_to(const PullRequest& pull);
// Returns "[run 7](...)", or "run 7" if the server has no public address.
std::string link_to_run(const ServerConfig& config, RunId run);
// Returns the lines that are added and removed, as a diff.
std::string describe_lines(const EditSummary& edit);

}  // namespace proctor
