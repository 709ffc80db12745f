#include "cli/runs/report_delivery.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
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
  if (delivered.missed_events > 0) {
    print_warning(fmt::format("the webhook got the result, but missed {} before it",
                              counted(delivered.missed_events, "event")));
  }
  return delivered.complete;
}

}  // namespace proctor
