#pragma once

// What the server tells its webhooks about a watched branch.

#include <optional>
#include <string>
#include <vector>

#include "catalog/webhook_config.hpp"
#include "record/ids.hpp"

namespace proctor {

struct BranchEvent {
  struct Failure {
    std::string test;
    std::string stage;
    std::string gpu;
    std::string error;
  };
  struct Culprit {
    std::string commit;
    std::string subject;
    int pull = 0;        // 0 after a direct push
    std::string author;  // the login of the pull request's author
  };

  WebhookEvent event = WebhookEvent::branch_red;
  std::string project;
  std::string branch;
  std::string commit;  // the one that `run` has tested
  RunId run = 0;
  std::string url;
  std::vector<Failure> failures;  // with a culprit, the one that was bisected and those like it
  std::optional<Culprit> culprit;
};

// Returns the body of the `proctor` format. It lists only the first failures, so that it stays small.
std::string branch_event_json(const BranchEvent& happened);

}  // namespace proctor
