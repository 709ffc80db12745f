#pragma once

// Turns a request into a pull request. All that an earlier try has done is read back from git and from the
// forge, so this may be interrupted and repeated at any step.

#include <optional>
#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

struct ProposalOutcome {
  enum class Kind {
    proposed,
    unneeded,  // there is nothing to edit, or the request has a mistake
    blocked,   // the operator or a person with write permission must act
  };

  Kind kind = Kind::unneeded;
  std::string text;  // in Markdown
  // The pull request, if its head is a commit that the server has made.
  std::optional<PullRequest> own;
};

// An error is one that another try may not meet.
ForgeResult<ProposalOutcome> propose(const Bot& bot, const GitSources& sources, const Repository& repository,
                                     const ClaimedWaiverRequest& claimed);

}  // namespace proctor
