#pragma once

#include <string>

#include "base/diagnostics.hpp"
#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

// A use case that runs tests takes a long time, so it tells its caller through this port what happens
// meanwhile. Such a use case takes an observer in place of a Diagnostics.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  virtual void on_diagnostics(const Diagnostics& diagnostics) = 0;
  // The user's flags have selected this plan, and it is about to be carried out.
  virtual void on_selection(const Plan& plan) = 0;
  // A line for the user, such as what a debug shell is waiting for.
  virtual void on_note(const std::string& line) = 0;
  // Returns the listener for the run's events. It must stay valid until the use case returns.
  virtual Listener& on_run_start() = 0;
  virtual void on_run_end() = 0;
};

}  // namespace proctor
