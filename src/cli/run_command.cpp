#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "app/debug_shell.hpp"
#include "app/past_runs.hpp"
#include "app/resume.hpp"
#include "app/run_session.hpp"
#include "base/encoding.hpp"
#include "cli/run_reports.hpp"
#include "report/plan_text.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"

namespace proctor {
namespace {

class RunCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    constexpr int k_most_jobs = 4096;
    auto options = bot_options(m_setup.options);
    std::ranges::move(local_options(m_setup.options, m_local), std::back_inserter(options));
    options.push_back(count_option("-j,--jobs",
                                   "Tests at once (default: one for each core, and all that the GPUs hold)",
                                   k_most_jobs, m_setup.jobs));
    options.push_back(executor_option(m_local.executor));
    options.push_back(
        text_option("--resume", "RUN", "Take over the Slurm jobs of a run whose process died", m_resume));
    m_reports.add_options(options);
    return {"run", "Run a selection of tests", options};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    m_reports.check(diagnostics);
    find_reused_run(invocation.project, diagnostics);
    const auto planning =
        m_resume ? plan_resumed_run(invocation.project, diagnostics)
                 : prepare_plan(invocation.project, m_setup.options, m_local, Purpose::run, diagnostics);
    if (planning) {
      m_local.executor->check(planning->catalog->config, invocation.project.state,
                              m_setup.options.high_priority, diagnostics);
    }
    if (!print_diagnostics(diagnostics)) {
      return refusal_code(diagnostics);
    }
    if (planning->plan.empty()) {
      return print_error("nothing is selected: " + explain_empty(*planning, m_setup.options.selection),
                         ExitCode::empty_selection);
    }
    print_note(format_omissions(planning->plan));
    return m_setup.options.selection.debug ? debug(invocation, *planning) : carry_out(invocation, *planning);
  }

 private:
  std::optional<Planning> plan_resumed_run(const Project& project, Diagnostics& diagnostics) {
    const RunOptions& options = m_setup.options;
    if (options.selection.names_stages() || !options.selection.partial_flags().empty() || options.repeat ||
        options.reuse || options.disable_fail_fast || m_local.base || m_local.list || m_local.inventory) {
      diagnostics.error({},
                        "--resume goes on with the run's own selection and options; give it only -j and the "
                        "flags for reports");
    }
    auto past = find_run(project, *m_resume);
    if (!past) {
      diagnostics.error({}, "--resume: " + past.error().message);
      return std::nullopt;
    }
    auto planning = plan_to_resume(project, *past, diagnostics);
    if (planning) {
      m_local.executor = find_executor(past->header.executor.name);
      m_setup.resumes = past->header;
    }
    return planning;
  }

  void find_reused_run(const Project& project, Diagnostics& diagnostics) {
    if (!m_setup.options.reuse_run) {
      return;
    }
    if (const auto source = find_run(project, *m_setup.options.reuse_run)) {
      m_setup.reuse_from = source->header.id;
    } else {
      diagnostics.error({}, "--reuse-test: " + source.error().message);
    }
  }

  ExitCode debug(const Invocation& invocation, const Planning& planning) const {
    const auto status = run_debug_shell(
        invocation.project, planning, *m_local.executor, m_setup.options.high_priority,
        [](const std::string& line) { print_note("proctor: " + printable_line(line) + "\n"); });
    if (!status) {
      return print_error(status.error().message, ExitCode::incomplete);
    }
    return status->is(0) ? ExitCode::ok : ExitCode::failed;
  }

  ExitCode carry_out(const Invocation& invocation, const Planning& planning) {
    if (m_local.list) {
      m_setup.repeat_flags = {"--list", *m_local.list};
    }
    if (m_local.inventory) {
      m_setup.repeat_flags.insert(m_setup.repeat_flags.end(),
                                  {"--inventory", std::filesystem::absolute(*m_local.inventory).string()});
    }
    if (m_local.executor != &default_executor()) {
      m_setup.repeat_flags = {"--executor", m_local.executor->info().name};
    }
    if (m_local.base) {  // it decides which waivers hold
      m_setup.repeat_flags.insert(m_setup.repeat_flags.end(), {"--base", *m_local.base});
    }
    m_setup.base = m_local.base;
    m_setup.outputs = m_reports.files();
    Progress progress(STDERR_FILENO);
    m_setup.listeners = {&progress};
    if (Webhook* webhook = m_reports.start_webhook(planning.catalog->config.operation.webhook)) {
      m_setup.listeners.push_back(webhook);
    }
    const auto finished = execute_run(invocation.project, planning, *m_local.executor, m_setup);
    if (!finished) {
      return print_error(finished.error().message, ExitCode::incomplete);
    }
    const RunRecord& record = finished->record;
    print_note("\n");
    const Terminal terminal = Terminal::of(m_reports.json() ? STDERR_FILENO : STDOUT_FILENO);
    (m_reports.json() ? print_note : print_data)(format_summary(record, {terminal, invocation.words()}));
    if (finished->store_error) {
      print_error(finished->store_error->message);
    }
    if (finished->pruning_error) {
      print_warning("old runs were not pruned: " + finished->pruning_error->message);
    }
    const bool delivered =
        m_reports.deliver(record, invocation, !finished->store_error) && !finished->store_error;
    return delivered || record.end.verdict == Verdict::failed ? exit_code(record.end.verdict)
                                                              : ExitCode::incomplete;
  }

  RunSetup m_setup;
  LocalOptions m_local;
  std::optional<std::string> m_resume;
  RunReports m_reports;
};

}  // namespace

std::unique_ptr<Subcommand> make_run_command() {
  return std::make_unique<RunCommand>();
}

}  // namespace proctor
