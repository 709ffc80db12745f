#include <unistd.h>

#include <algorithm>

#include "app/matrix_flags.hpp"
#include "app/planning.hpp"
#include "cli/subcommand.hpp"
#include "report/json_report.hpp"
#include "report/plan_text.hpp"

namespace proctor {
namespace {

enum class PlanFormat { text, json, github_matrix };

class PlanCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    auto options = bot_options(m_options);
    std::ranges::move(local_options(m_options, m_local), std::back_inserter(options));
    options.push_back(
        switch_option("-v,--verbose", "Show every test, with its timeout and waiver", m_verbose));
    options.push_back({"--format", "text|json|github-matrix",
                       "github-matrix gives a job for each stage, for another CI system to run",
                       [this](const std::string& name) { return take_format(name); }});
    options.push_back(
        {"--json", "", "Print JSON", [this](const std::string&) { return take_format("json"); }});
    return {"plan", "Show what a run would do, and why", options};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const auto planning = prepare_plan(invocation.project, m_options, m_local, Purpose::show, diagnostics);
    const std::string text = planning ? formatted(invocation.project, planning->plan, diagnostics) : "";
    if (!print_diagnostics(diagnostics)) {
      return refusal_code(diagnostics);
    }
    const Plan& plan = planning->plan;
    if (m_format == PlanFormat::github_matrix) {
      print_note(format_omissions(plan));
    }
    print_data(text);
    if (plan.empty()) {
      return print_error("nothing is selected: " + explain_empty(*planning, m_options.selection),
                         ExitCode::empty_selection);
    }
    return ExitCode::ok;
  }

 private:
  Result<> take_format(const std::string& name) {
    const std::vector<std::string> names{"text", "json", "github-matrix"};
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return fail("takes text, json or github-matrix, not '" + name + "'");
    }
    const auto chosen = static_cast<PlanFormat>(found - names.begin());
    if (m_format.value_or(chosen) != chosen) {
      return fail("contradicts another format; keep one");
    }
    m_format = chosen;
    return {};
  }

  std::string formatted(const Project& project, const Plan& plan, Diagnostics& diagnostics) const {
    if (m_format == PlanFormat::github_matrix) {
      return github_matrix(plan, matrix_flags(project, m_options, m_local, diagnostics), diagnostics);
    }
    const bool every_test = m_verbose || !m_options.selection.tests.empty();
    return m_format == PlanFormat::json ? plan_json(plan)
                                        : format_plan(plan, every_test, Terminal::of(STDOUT_FILENO));
  }

  RunOptions m_options;
  LocalOptions m_local;
  bool m_verbose = false;
  std::optional<PlanFormat> m_format;
};

}  // namespace

std::unique_ptr<Subcommand> make_plan_command() {
  return std::make_unique<PlanCommand>();
}

}  // namespace proctor
