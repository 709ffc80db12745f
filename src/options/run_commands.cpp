#include "options/run_commands.hpp"

#include "base/text.hpp"

namespace proctor {
namespace {

Option webhook_format_option(std::vector<WebhookFormat>& formats) {
  const std::string names = join(webhook_format_names(), ", ");
  return {"--webhook-format", "FORMAT", "What --webhook posts: " + names,
          [&formats, names](const std::string& name) -> Result<> {
            const auto format = parse_webhook_format(name);
            if (!format) {
              return fail(ErrorKind::invalid_input, "takes one of " + names + ", not '" + name + "'");
            }
            formats.push_back(*format);
            return {};
          }};
}

Option label_option(std::map<std::string, std::string>& labels) {
  return {"--label", "KEY=VALUE", "Attach a label to the reports; may be given several times",
          [&labels](const std::string& text) -> Result<> {
            const size_t equals = text.find('=');
            if (equals == 0 || equals == std::string::npos) {
              return fail(ErrorKind::invalid_input, "takes KEY=VALUE, not '" + text + "'");
            }
            const std::string value = text.substr(equals + 1);
            if (const auto [known, is_new] = labels.emplace(text.substr(0, equals), value);
                known->second != value) {
              return fail(ErrorKind::invalid_input, "gives '" + known->first + "' two values; keep one");
            }
            return {};
          }};
}

std::vector<Option> report_options(ReportTargets& targets, bool& json) {
  return {
      text_option("--junit", "FILE", "Write a JUnit report", targets.junit),
      text_option("--html", "FILE", "Write the report as one self-contained page", targets.html),
      text_option("--summary", "FILE", "Append a summary in Markdown, as for a CI job's page",
                  targets.summary),
      list_option("--webhook", "URL", "Post the results; may be given several times", targets.webhook_urls),
      webhook_format_option(targets.webhook_formats),
      label_option(targets.labels),
      json_option(json)};
}

Option pytest_arguments_option(RunOptions& options) {
  return {"--", "ARGS", "Pass the remaining words to each pytest process",
          [&options](const std::string& word) -> Result<> {
            options.selection.pytest_arguments.push_back(word);
            return {};
          }};
}

}  // namespace

CommandSyntax syntax_of(PlanArguments& arguments) {
  PlanRequest& request = arguments.request;
  return {"plan",
          "Show what a run would do, and why",
          join_options({bot_options(request.options),
                        local_options(request.options, request.local),
                        {executor_option(request.local.executor),
                         verbose_option("Show every test, with its timeout and waiver", arguments.verbose)},
                        format_options(request.format)}),
          {},
          pytest_arguments_option(request.options)};
}

CommandSyntax syntax_of(RunArguments& arguments) {
  RunRequest& request = arguments.request;
  const std::vector<Option> own{
      jobs_option("Tests at once (default: one for each core, and all that the GPUs hold)", request.jobs),
      executor_option(request.local.executor),
      {"--rerun-failed", "[RUN]", "Run what did not pass in the last run, or in RUN",
       [&request](const std::string& run) -> Result<> {
         request.rerun_failed = run.empty() ? "last" : run;
         return {};
       }},
      text_option("--resume", "RUN", "Take over the Slurm jobs of a run whose process died", request.resume),
      text_option("--matrix", "KEY", "The matrix of this job, as 'plan --format github-matrix' gives it",
                  request.matrix)};
  return {"run",
          "Run a selection of tests",
          join_options({bot_options(request.options), local_options(request.options, request.local), own,
                        report_options(request.reports, arguments.json)}),
          {},
          pytest_arguments_option(request.options)};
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
      list_option("RUN", "[RUN|FILE...]", "A run's number, 'last' (the default), or the JSON files of jobs",
                  request.sources),
      switch_option("--notify", "Post a stored run to the webhooks in proctor.yml", request.notify),
      verbose_option("Show every test", arguments.verbose)};
  return {"show", "Show a stored run, or join the jobs of a matrix into one verdict",
          join_options({own, report_options(request.reports, arguments.json)})};
}

CommandSyntax syntax_of(HistoryArguments& arguments) {
  return {"history",
          "Show a test's past results and metrics, newest first",
          {test_argument("A test, case, family, file or path, a part of a name, or a * pattern",
                         arguments.request.test),
           limit_option("At most N results for each test (default 20)", arguments.request.limit),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(FlakyArguments& arguments) {
  return {
      "flaky",
      "Rank the tests that have passed and failed on one commit by the GPU time that they lost",
      {text_option("TEST", "[TEST]", "Only these tests and cases, named as for 'history'",
                   arguments.request.test),
       limit_option("At most N tests (default 20)", arguments.request.limit), json_option(arguments.json)}};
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
