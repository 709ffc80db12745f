#pragma once

#include <string>

#include "report/html/links.hpp"

namespace proctor {

// Describes a run that has no record yet, or that never started. The "not found" page uses it too.
struct RunStateView {
  std::string heading;
  std::string state;
  std::string explanation;  // shown with its line breaks
};

std::string run_state_html(const RunStateView& view, const Navigation& navigation = {});

}  // namespace proctor
