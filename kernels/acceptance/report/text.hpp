// Turns a report into what a person reads, and into metrics.
#pragma once

#include <string>
#include <vector>

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

// The versions, every table, the findings and the verdict.
std::string report_text(const Report& report);
std::string pair_table(const Report& report);

// One line for each fault and each check that could not run. The node is accepted only if this is empty.
std::string objections(const Report& report);

struct Metric {
  std::string name;
  double value;
  std::string unit;
};

// The lowest value of each speed, and all_reduce's latency and bus bandwidth.
std::vector<Metric> metrics_of(const Report& report);

}  // namespace kernels::acceptance
