#include "app/runs/run_tests.hpp"

#include <filesystem>

#include "app/debug_shell.hpp"
#include "app/evidence/rerun.hpp"
#include "app/past_runs.hpp"
#include "app/resume.hpp"
#include "app/runs/job_info.hpp"

namespace proctor {
namespace {

struct PreparedRun {
  std::optional<Planning> planning;  // empty after an error
  const ExecutorType* executor = nullptr;
  RunSetup setup;
  Config config;  // what could be read of it, even after an error
  WebhookSetup webhooks;
};

void prepare_resumed_run(const Project& project, const RunRequest& request, PreparedRun& run,
                         Diagnostics& diagnostics) {
  const RunOptions& options = request.options;
  const LocalOptions& local = request.local;
  if (options.selection.names_stages() || !options.selection.partial_flags().empty() || options.repeat ||
      options.reuse || options.disable_fail_fast || local.base || options.list || local.inventory ||
      request.rerun_failed) {
    diagnostics.error({},
                      "--resume goes on with the run's own selection and options; give it only -j and the "
                      "flags for reports");
  }
  const auto past = find_run_for("--resume", project, *request.resume, diagnostics);
  if (!past) {
    return;
  }
  run.planning = plan_to_resume(project, *past, diagnostics);
  if (run.planning) {
    run.executor = find_executor(past->header.executor.name);
    run.setup.resumes = past->header;
  }
}

// The flags that a command needs, besides its selection, to run a test again as this run did.
std::vector<std::string> flags_to_repeat(const RunOptions& options, const LocalOptions& local,
                                         const ExecutorType& executor) {
  std::vector<std::string> flags;
  if (local.inventory) {
    flags.insert(flags.end(), {"--inventory", std::filesystem::absolute(*local.inventory).string()});
  }
  if (&executor != &default_executor()) {
    flags = {"--executor", executor.info().name};
  }
  if (options.list) {
    flags.insert(flags.begin(), {"--list", *options.list});
  }
  // The base decides which waivers apply.
  if (local.base) {
    flags.insert(flags.end(), {"--base", *local.base});
  }
  // These come last, because they reach to the end of the command.
  if (const auto& words = options.selection.pytest_arguments; !words.empty()) {
    flags.emplace_back("--");
    flags.insert(flags.end(), words.begin(), words.end());
  }
  return flags;
}

// --rerun-failed adds the settings of the past run to the request.
PreparedRun prepare_run(const Project& project, RunRequest request, Diagnostics& diagnostics) {
  const RunOptions& options = request.options;
  PreparedRun run{.executor = request.local.executor};
  const ReportTargets& reports = request.reports;
  check_report_targets(reports, diagnostics);
  if (options.selection.debug &&
      (reports.junit || reports.html || reports.summary || !reports.webhook_urls.empty())) {
    diagnostics.error(
        {}, "--debug runs no test, so it has nothing to report; leave out --debug, or the flags for reports");
  }
  if (const auto source = options.reuse_run
                              ? find_run_for("--reuse-test", project, *options.reuse_run, diagnostics)
                              : std::nullopt) {
    run.setup.reuse_from = source->header.id;
  }
  if (request.resume) {
    prepare_resumed_run(project, request, run, diagnostics);
  } else if (!request.rerun_failed) {
    run.planning = prepare_plan(project, options, request.local, Purpose::run, diagnostics);
  } else if (const auto past = find_run_for(k_rerun_flag, project, *request.rerun_failed, diagnostics)) {
    run.planning = plan_to_rerun(project, *past, request.options, request.local, diagnostics);
    run.executor = request.local.executor;
  }
  run.setup.options = options;
  run.setup.jobs = request.jobs;
  run.setup.base = request.local.base;
  if (run.planning) {
    run.executor->check(run.planning->catalog->config, project.state, options.high_priority, diagnostics);
    run.setup.job = job_info(run.planning->plan, request, diagnostics);
    run.setup.repeat_flags = flags_to_repeat(request.options, request.local, *run.executor);
  }
  Diagnostics reported_by_planning;
  run.config = run.planning ? run.planning->catalog->config : load_config(project, reported_by_planning);
  if (!options.selection.debug) {
    run.webhooks = set_up_webhooks(project, run.config.operator_settings, reports, diagnostics);
  }
  return run;
}

UseCaseResult<RunResult> open_debug_shell(const Project& project, const PreparedRun& run,
                                          RunObserver& observer) {
  if (const auto usable = check_debug_input(); !usable) {
    return reject(usable.error().message);
  }
  const auto status = run_debug_shell(project, *run.planning, *run.executor, run.setup.options.high_priority,
                                      [&](const std::string& line) { observer.on_note(line); });
  if (!status) {
    return left_incomplete(status.error());
  }
  return RunResult(DebugShellExit{status->is(0)});
}

}  // namespace

UseCaseResult<RunResult> run_tests(const Project& project, const RunRequest& request, RunObserver& observer) {
  withdraw_old_reports(request.reports);
  Diagnostics diagnostics;
  PreparedRun run = prepare_run(project, request, diagnostics);
  observer.on_diagnostics(diagnostics);
  const auto refuse = [&](tl::unexpected<UseCaseError> refusal) {
    const std::string& message = refusal.value().message;
    const Diagnostics undelivered =
        announce_refusal(run.webhooks, project, run.config,
                         {.partial_flags = request.options.selection.partial_flags(),
                          .job = {.labels = request.reports.labels}},
                         message.empty() ? refusal_reason(diagnostics) : message);
    if (!undelivered.all().empty()) {
      observer.on_diagnostics(undelivered);
    }
    return refusal;
  };
  if (diagnostics.has_errors()) {
    return refuse(reject(diagnostics));
  }
  const Planning& planning = *run.planning;
  if (planning.plan.empty()) {
    return refuse(
        nothing_selected("nothing is selected: " +
                         (request.rerun_failed ? "that run has no test left that did not pass"
                                               : explain_empty(planning, request.options.selection))));
  }
  observer.on_selection(planning.plan);
  if (request.options.selection.debug) {
    return open_debug_shell(project, run, observer);
  }
  RunReports reports(request.reports, run.webhooks);
  run.setup.outputs = reports.output_files();
  run.setup.listeners = {&observer.on_run_start()};
  for (const auto& webhook : reports.webhooks()) {
    run.setup.listeners.push_back(webhook.get());
  }
  auto finished = execute_run(project, planning, *run.executor, run.setup);
  if (!finished) {
    return refuse(left_incomplete(finished.error()));
  }
  observer.on_run_end();
  return RunResult(TestRun{std::move(*finished), std::move(reports)});
}

}  // namespace proctor
