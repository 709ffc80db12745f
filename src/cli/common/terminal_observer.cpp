#include "cli/common/terminal_observer.hpp"

#include <unistd.h>

#include "cli/common/output.hpp"
#include "process/interrupts.hpp"
#include "report/plan_text.hpp"

namespace proctor {

void TerminalObserver::on_diagnostics(const Diagnostics& diagnostics) {
  print_diagnostics(diagnostics);
}

void TerminalObserver::on_selection(const Plan& plan) {
  m_suites = count_suites(plan);
  print_note(format_omissions(plan));
}

void TerminalObserver::on_note(const std::string& line) {
  print_note("proctor: " + output_line(line));
}

Listener& TerminalObserver::on_run_start() {
  return m_progress.emplace(STDERR_FILENO, m_suites);
}

void TerminalObserver::on_run_end() {
  if (m_progress) {
    m_progress->flush([] { return interrupt_count() > 0; });
  }
  print_note("\n");
}

}  // namespace proctor
