#include "app/runs/run_webhooks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/runs/job_info.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "git/git.hpp"
#include "inputs/source_file.hpp"
#include "process/secret_variables.hpp"
#include "report/webhook/body_template.hpp"

namespace proctor {
namespace {

std::string webhook_secret() {
  return environment_value(k_webhook_secret_variable).value_or("");
}

void add_flag_destinations(const ReportTargets& targets, WebhookSetup& setup, Diagnostics& diagnostics) {
  const auto& urls = targets.webhook_urls;
  const auto& formats = targets.webhook_formats;
  if (!formats.empty() && (urls.empty() || (formats.size() > 1 && formats.size() != urls.size()))) {
    diagnostics.error({},
                      "give --webhook-format once for all --webhook flags, or once for each; the "
                      "webhooks in proctor.yml have a 'format' of their own");
    return;
  }
  for (size_t i = 0; i < urls.size(); ++i) {
    const WebhookFormat format = formats.empty() ? WebhookFormat::proctor : formats[i % formats.size()];
    if (const auto valid = check_http_url(urls[i]); !valid) {
      diagnostics.error({}, "--webhook: " + valid.error().message);
    } else {
      setup.destinations.push_back({{.format = format}, urls[i]});
    }
  }
}

}  // namespace

std::vector<std::unique_ptr<Webhook>> WebhookSetup::start() const {
  std::vector<std::unique_ptr<Webhook>> webhooks;
  webhooks.reserve(destinations.size());
  for (const WebhookDestination& destination : destinations) {
    webhooks.push_back(std::make_unique<Webhook>(destination, webhook_secret(), policy));
  }
  return webhooks;
}

WebhookSetup set_up_webhooks(const Project& project, const OperatorSettings& settings,
                             const ReportTargets& targets, Diagnostics& diagnostics) {
  WebhookSetup setup{.policy = settings.webhook};
  add_flag_destinations(targets, setup, diagnostics);
  for (WebhookConfig config : settings.webhooks) {
    const std::string& path = config.template_path;
    if (!path.empty() &&
        !set_body_template(config, read_source(project.path(path), path, diagnostics), diagnostics)) {
      continue;
    }
    if (auto destination = resolve_destination(config, environment_value, diagnostics)) {
      setup.destinations.push_back(std::move(*destination));
    }
  }
  if (webhook_secret().empty() &&
      std::ranges::any_of(setup.destinations, &WebhookDestination::decides_exit_status)) {
    diagnostics.warning({}, fmt::format("{} is not set, so the webhook's deliveries are not signed",
                                        k_webhook_secret_variable));
  }
  return setup;
}

std::string refusal_reason(const Diagnostics& diagnostics) {
  std::vector<std::string> errors;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (diagnostic.severity == Severity::error) {
      errors.push_back(to_string(diagnostic));
    }
  }
  return join(errors, "\n");
}

Diagnostics announce_refusal(const WebhookSetup& setup, const Project& project, const Config& config,
                             RunHeader header, const std::string& reason) {
  Diagnostics warnings;
  if (setup.destinations.empty()) {
    return warnings;
  }
  header.project = project.name(config);
  header.commit = project.root.empty() ? "" : source_state(project.root, {}).value_or(SourceState{}).commit;
  header.started = wall_now();
  header.job.url = ci_job_url();
  const std::string masked = SecretMask(visible_secrets({}, config.policy.secrets)).apply(reason);
  const auto webhooks = setup.start();
  for (const auto& webhook : webhooks) {
    webhook->send_refusal(header, masked);
  }
  for (const auto& webhook : webhooks) {
    if (const auto sent = webhook->finish([] { return false; }); !sent) {
      warnings.warning({}, sent.error().message);
    }
  }
  return warnings;
}

}  // namespace proctor
