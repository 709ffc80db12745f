#include <unistd.h>

#include <algorithm>

#include "app/planning.hpp"
#include "cli/subcommand.hpp"
#include "report/json_report.hpp"
#include "report/plan_text.hpp"

namespace proctor {
namespace {

class PlanCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    auto options = bot_options(m_options);
    std::ranges::move(local_options(m_options, m_local), std::back_inserter(options));
    options.push_back(
        switch_option("-v,--verbose", "Show every test, with its timeout and waiver", m_verbose));
    options.push_back(json_option(m_json));
    return {"plan", "Show what a run would do, and why", options};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const auto planning = prepare_plan(invocation.project, m_options, m_local, Purpose::show, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return refusal_code(diagnostics);
    }
    const Plan& plan = planning->plan;
    const bool every_test = m_verbose || !m_options.selection.tests.empty();
    print_data(m_json ? plan_json(plan) : format_plan(plan, every_test, Terminal::of(STDOUT_FILENO)));
    if (plan.empty()) {
      return print_error("nothing is selected: " + explain_empty(*planning, m_options.selection),
                         ExitCode::empty_selection);
    }
    return ExitCode::ok;
  }

 private:
  RunOptions m_options;
  LocalOptions m_local;
  bool m_verbose = false;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_plan_command() {
  return std::make_unique<PlanCommand>();
}

}  // namespace proctor
