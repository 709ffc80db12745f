#pragma once

#include <memory>
#include <vector>

#include "app/project.hpp"
#include "options/run_commands.hpp"
#include "report/webhook/webhook.hpp"

namespace proctor {

// Where one command posts, with the addresses resolved.
struct WebhookSetup {
  std::vector<WebhookDestination> destinations;
  WebhookPolicy policy;

  std::vector<std::unique_ptr<Webhook>> start() const;
};

// Takes the destinations of --webhook, and then those of `settings`. Reports each that cannot work or is left
// out, so that the user learns of it before any test runs.
WebhookSetup set_up_webhooks(const Project& project, const OperatorSettings& settings,
                             const ReportTargets& targets, Diagnostics& diagnostics);

// The errors, one on each line.
std::string refusal_reason(const Diagnostics& diagnostics);

// Sends `run.refused`, and waits for it. Returns a warning for each destination that it did not reach.
Diagnostics announce_refusal(const WebhookSetup& setup, const Project& project, const Config& config,
                             RunHeader header, const std::string& reason);

}  // namespace proctor
