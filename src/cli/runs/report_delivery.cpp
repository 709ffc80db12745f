#include "cli/runs/report_delivery.hpp"

#include <fmt/core.h>

#include "cli/common/output.hpp"
#include "report/json_report.hpp"

namespace proctor {

bool deliver_reports(const RunReports& reports, const RunRecord& run, const Invocation& invocation,
                     DeliveryOutput output) {
  DeliveryCallbacks callbacks;
  callbacks.on_failure = [&](const Error& error, const std::string& flag) {
    print_error(output.run_is_stored
                    ? fmt::format("{}; the result is stored, and this tries again: {} {}", error.message,
                                  invocation.shell_command({"show", std::to_string(run.header.id)}), flag)
                    : error.message);
  };
  callbacks.on_files_written = [&] {
    if (output.json) {
      print_data(run_json(run));
    }
  };
  callbacks.on_slow_webhook = [] { print_note("Waiting for the webhook; Ctrl-C gives up.\n"); };
  const DeliveredReports delivered = reports.deliver(run, system_clock(), callbacks);
  for (const std::string& warning : delivered.warnings) {
    print_warning(warning);
  }
  if (const size_t count = delivered.reached; output.confirm && count > 0) {
    print_note(
        count == 1 && reports.webhooks().size() == 1
            ? "The webhook has the result.\n"
            : fmt::format("The result was posted to {} of {} webhooks.\n", count, reports.webhooks().size()));
  }
  return delivered.complete;
}

}  // namespace proctor
