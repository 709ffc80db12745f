#include "app/runs/show_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "app/past_runs.hpp"
#include "app/runs/job_info.hpp"
#include "base/text.hpp"
#include "inputs/source_file.hpp"
#include "report/jobs/join.hpp"
#include "report/jobs/run_reader.hpp"

namespace proctor {
namespace {

// A single word that is neither a run nor like a path is most likely a mistyped run.
bool names_files(const std::vector<std::string>& sources) {
  if (sources.size() != 1) {
    return !sources.empty();
  }
  const std::string& word = sources.front();
  std::error_code error;
  return word != "last" && !parse_integer(word) &&
         (word.find_first_of("./*") != std::string::npos || std::filesystem::exists(word, error));
}

Result<RunRecord> read_job_file(const std::string& path) {
  Diagnostics problems;
  const auto source = read_source(path, path, problems);
  return source ? read_run_json(source->text)
                : fail(ErrorKind::invalid_input, problems.all().front().message);
}

std::optional<RunRecord> joined_run(const std::vector<std::string>& paths, Diagnostics& diagnostics) {
  std::vector<JobFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) {
    files.push_back({path, read_job_file(path)});
  }
  if (std::ranges::none_of(files, [](const JobFile& file) { return file.run.has_value(); })) {
    for (const JobFile& file : files) {
      diagnostics.error({file.path}, "no job's result is here: " + file.run.error().message);
    }
    return std::nullopt;
  }
  RunRecord run = join_jobs(std::move(files));
  if (std::string url = ci_job_url(); !url.empty()) {
    run.header.job.url = std::move(url);
  }
  return run;
}

std::optional<RunRecord> stored_run(const Project& project, const ShowRequest& request,
                                    Diagnostics& diagnostics) {
  auto record = find_run(project, request.sources.empty() ? "last" : request.sources.front());
  if (!record) {
    diagnostics.error({}, record.error().message);
    return std::nullopt;
  }
  if ((request.notify || !request.reports.webhook_urls.empty()) && record->end.verdict == Verdict::running) {
    diagnostics.error({}, fmt::format("{}: run {} is still going, and has no result to send",
                                      request.notify ? "--notify" : "--webhook", record->header.id));
  }
  return std::move(*record);
}

}  // namespace

UseCaseResult<ShownRun> show_run(const Project& project, const ShowRequest& request,
                                 Diagnostics& diagnostics) {
  const ReportTargets& targets = request.reports;
  const bool joins = names_files(request.sources);
  if (!joins && project.root.empty()) {
    return reject("there is no proctor.yml here or above; go to the project, or give the JSON files of jobs");
  }
  if (joins) {
    withdraw_old_reports(targets);
  }
  check_report_targets(targets, diagnostics);
  // To look at a stored run is no reason to post it again.
  const bool notifies = joins || request.notify;
  Config config = !project.root.empty() && (notifies || !targets.webhook_urls.empty())
                      ? load_config(project, diagnostics)
                      : Config{};
  if (!notifies) {
    config.operator_settings.webhooks.clear();
  } else if (request.notify && config.operator_settings.webhooks.empty()) {
    diagnostics.error({}, "--notify: proctor.yml has no 'webhooks'; add them, or give --webhook URL");
  }
  const WebhookSetup webhooks = set_up_webhooks(project, config.operator_settings, targets, diagnostics);
  auto record = joins ? joined_run(request.sources, diagnostics) : stored_run(project, request, diagnostics);
  if (diagnostics.has_errors()) {
    if (joins) {
      diagnostics.append(announce_refusal(webhooks, project, config, {.job = {.labels = targets.labels}},
                                          refusal_reason(diagnostics)));
    }
    return reject(diagnostics);
  }
  for (const auto& [key, value] : targets.labels) {
    record->header.job.labels[key] = value;
  }
  ShownRun shown{std::move(*record), RunReports(targets, webhooks)};
  for (const auto& webhook : shown.reports.webhooks()) {
    webhook->send_result(shown.record);
  }
  return shown;
}

}  // namespace proctor
