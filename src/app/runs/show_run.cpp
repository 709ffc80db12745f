#include "app/runs/show_run.hpp"

#include <fmt/core.h>

#include "app/past_runs.hpp"

namespace proctor {

UseCaseResult<ShownRun> show_run(const Project& project, const ShowRequest& request,
                                 Diagnostics& diagnostics) {
  check_report_targets(request.reports, diagnostics);
  const bool has_webhook = request.reports.webhook_url.has_value();
  const WebhookPolicy policy =
      has_webhook ? load_config(project, diagnostics).operator_settings.webhook : WebhookPolicy{};
  auto record = find_run(project, request.run.value_or("last"));
  if (!record) {
    diagnostics.error({}, record.error().message);
  } else if (has_webhook && record->end.verdict == Verdict::running) {
    diagnostics.error(
        {}, fmt::format("--webhook: run {} is still going, and has no result to send", record->header.id));
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  ShownRun shown{std::move(*record), RunReports(request.reports, policy)};
  if (Webhook* webhook = shown.reports.webhook()) {
    webhook->send_result(shown.record);
  }
  return shown;
}

}  // namespace proctor
