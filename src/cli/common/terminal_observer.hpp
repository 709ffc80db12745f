#pragma once

#include <optional>
#include <string>

#include "app/run_observer.hpp"
#include "report/progress.hpp"

namespace proctor {

// Shows a run's diagnostics and progress on standard error.
class TerminalObserver final : public RunObserver {
 public:
  void on_diagnostics(const Diagnostics& diagnostics) override;
  void on_selection(const Plan& plan) override;
  void on_note(const std::string& line) override;
  Listener& on_run_start() override;
  void on_run_end() override;

 private:
  // It is created when the run starts, because it counts the elapsed time from its creation.
  std::optional<Progress> m_progress;
  size_t m_suites = 0;
};

}  // namespace proctor
