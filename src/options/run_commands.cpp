#include "options/run_commands.hpp"

namespace proctor {
namespace {

std::vector<Option> report_options(ReportTargets& targets, bool& json) {
  return {text_option("--junit", "FILE", "Write a JUnit report", targets.junit),
          text_option("--html", "FILE", "Write the report as one self-contained page", targets.html),
          text_option("--summary", "FILE", "Append a summary in Markdown, as for a CI job's page",
                      targets.summary),
          text_option("--webhook", "URL", "Post the results, signed with PROCTOR_WEBHOOK_SECRET",
                      targets.webhook_url),
          json_option(json)};
}

}  // namespace

CommandSyntax syntax_of(PlanArguments& arguments) {
  PlanRequest& request = arguments.request;
  return {"plan", "Show what a run would do, and why",
          join_options({bot_options(request.options),
                        local_options(request.options, request.local),
                        {verbose_option("Show every test, with its timeout and waiver", arguments.verbose)},
                        format_options(request.format)})};
}

CommandSyntax syntax_of(RunArguments& arguments) {
  RunRequest& request = arguments.request;
  const std::vector<Option> own{
      jobs_option("Tests at once (default: one for each core, and all that the GPUs hold)", request.jobs),
      executor_option(request.local.executor),
      text_option("--resume", "RUN", "Take over the Slurm jobs of a run whose process died", request.resume)};
  return {"run", "Run a selection of tests",
          join_options({bot_options(request.options), local_options(request.options, request.local), own,
                        report_options(request.reports, arguments.json)})};
}

CommandSyntax syntax_of(RunsArguments& arguments) {
  return {"runs",
          "List the stored runs, newest first",
          {limit_option("At most N runs (default 20; all with --json)", arguments.request.limit),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(ShowArguments& arguments) {
  ShowRequest& request = arguments.request;
  const std::vector<Option> own{
      text_option("RUN", "[RUN]", "A run's number, or 'last' (the default)", request.run),
      verbose_option("Show every test", arguments.verbose)};
  return {"show", "Show a stored run, or send its result again",
          join_options({own, report_options(request.reports, arguments.json)})};
}

CommandSyntax syntax_of(HistoryArguments& arguments) {
  return {"history",
          "Show a test's past results and metrics, newest first",
          {test_argument("A test's name, a part of it, or a * pattern", arguments.request.test),
           limit_option("At most N results for each test (default 20)", arguments.request.limit),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(FlakyArguments& arguments) {
  return {
      "flaky",
      "Rank the tests that have passed and failed on one commit by the GPU time that they lost",
      {limit_option("At most N tests (default 20)", arguments.request.limit), json_option(arguments.json)}};
}

CommandSyntax syntax_of(DurationsArguments& /*arguments*/) {
  return {"durations update", "Write measured durations to the file that balances shards", {}};
}

CommandSyntax syntax_of(PruneArguments& arguments) {
  constexpr int k_most_kept = 1'000'000'000;
  PruneRequest& request = arguments.request;
  return {
      "prune",
      "Delete old runs and logs, as every run does by 'keep' in proctor.yml",
      {count_option("--keep", "Keep the newest N runs", k_most_kept, request.keep_runs),
       count_option("--keep-logs", "Keep the logs of the newest N runs", k_most_kept, request.keep_logs)}};
}

}  // namespace proctor
