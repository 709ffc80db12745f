#pragma once

#include "app/runs/run_reports.hpp"
#include "cli/common/invocation.hpp"

namespace proctor {

struct DeliveryOutput {
  bool json = false;  // print the run as JSON
  // If the run is stored, an error says how `show` can send the report again.
  bool run_is_stored = true;
  bool confirm = false;  // say how many webhooks got the result
};

// Delivers the reports, and prints what went wrong. Returns false if a report was not delivered.
bool deliver_reports(const RunReports& reports, const RunRecord& run, const Invocation& invocation,
                     DeliveryOutput output);

}  // namespace proctor
