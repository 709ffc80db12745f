#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "options/run_commands.hpp"
#include "report/webhook.hpp"

namespace proctor {

// Reports an error for each target that cannot work, so that the user learns of it before any test runs.
void check_report_targets(const ReportTargets& targets, Diagnostics& diagnostics);

// Replaces each report that an earlier run left at these targets by one that says that there is no result.
// An old pass then cannot stand for a run that is refused or killed. Other files are left alone.
void withdraw_old_reports(const ReportTargets& targets);

struct DeliveryCallbacks {
  // `flag` asks `show` for the same report, for example "--junit FILE".
  std::function<void(const Error& error, const std::string& flag)> on_failure;
  // Called after the files are written, and before the wait for the webhook.
  std::function<void()> on_files_written;
  // Called once if the webhook keeps the user waiting.
  std::function<void()> on_slow_webhook;
};

struct DeliveredReports {
  bool complete = true;
  size_t missed_events = 0;  // that the webhook did not get before the result
};

// The report files and the webhook of one run. `run` and `show` return this object, so that their callers
// can show the result before they wait for a slow webhook.
class RunReports {
 public:
  RunReports(ReportTargets targets, const WebhookPolicy& policy);

  // The absolute paths of the files that this process will write.
  std::vector<std::string> output_files() const;
  // Null if there is no webhook.
  Webhook* webhook() const { return m_webhook.get(); }

  // Writes the files and waits for the webhook. An interrupt ends the wait.
  DeliveredReports deliver(const RunRecord& run, const Clock& clock,
                           const DeliveryCallbacks& callbacks) const;

 private:
  ReportTargets m_targets;
  std::unique_ptr<Webhook> m_webhook;
};

}  // namespace proctor
