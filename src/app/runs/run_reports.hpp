#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "app/runs/run_webhooks.hpp"
#include "base/clock.hpp"

namespace proctor {

// Reports an error for each file that cannot work, so that the user learns of it before any test runs.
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
  bool complete = true;  // false if something was not delivered that decides the exit status
  size_t reached = 0;    // how many webhooks got the result
  std::vector<std::string> warnings;
};

// The report files and the webhooks of one run. `run` and `show` return this object, so that their callers
// can show the result before they wait for a slow webhook.
class RunReports {
 public:
  RunReports(ReportTargets targets, const WebhookSetup& webhooks)
      : m_targets(std::move(targets)), m_webhooks(webhooks.start()) {}

  // The absolute paths of the files that this process will write.
  std::vector<std::string> output_files() const;
  const std::vector<std::unique_ptr<Webhook>>& webhooks() const { return m_webhooks; }

  // Writes the files and waits for the webhooks. An interrupt ends the wait.
  DeliveredReports deliver(const RunRecord& run, const Clock& clock,
                           const DeliveryCallbacks& callbacks) const;

 private:
  ReportTargets m_targets;
  std::vector<std::unique_ptr<Webhook>> m_webhooks;
};

}  // namespace proctor
