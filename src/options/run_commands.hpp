#pragma once

// The commands that plan a run, carry it out, or read the stored runs.
//
// In this folder, a request holds what a command's use case needs. An arguments struct adds the flags that
// only affect printing. `syntax_of` returns options that write into the struct, which must outlive them.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/webhook_config.hpp"
#include "options/run_options.hpp"
#include "options/shared_options.hpp"

namespace proctor {

struct PlanRequest {
  RunOptions options;
  LocalOptions local;
  std::optional<PlanFormat> format;
};

struct PlanArguments {
  PlanRequest request;
  bool verbose = false;
};

// Where `run` and `show` send their reports.
struct ReportTargets {
  std::optional<std::string> junit;
  std::optional<std::string> html;
  std::optional<std::string> summary;
  std::vector<std::string> webhook_urls;
  std::vector<WebhookFormat> webhook_formats;  // none, one for all addresses, or one for each
  std::map<std::string, std::string> labels;
};

struct RunRequest {
  RunOptions options;
  LocalOptions local;
  std::optional<int> jobs;
  std::optional<std::string> resume;        // a run's number, or "last"
  std::optional<std::string> rerun_failed;  // likewise
  std::optional<std::string> matrix;        // a MatrixKey
  ReportTargets reports;
};

struct RunArguments {
  RunRequest request;
  bool json = false;
};

struct RunsRequest {
  std::optional<int> limit;
};

struct RunsArguments {
  RunsRequest request;
  bool json = false;
};

struct ShowRequest {
  std::vector<std::string> sources;  // a run's number, "last", or the JSON files of jobs
  bool notify = false;               // post a stored run to the webhooks of proctor.yml
  ReportTargets reports;
};

struct ShowArguments {
  ShowRequest request;
  bool verbose = false;
  bool json = false;
};

struct HistoryRequest {
  std::optional<std::string> test;  // required
  std::optional<int> limit;         // results for each test
};

struct HistoryArguments {
  HistoryRequest request;
  bool json = false;
};

struct FlakyRequest {
  std::optional<std::string> test;
  std::optional<int> limit;
};

struct FlakyArguments {
  FlakyRequest request;
  bool json = false;
};

struct DurationsArguments {};

// A count that is not given comes from `keep` in proctor.yml.
struct PruneRequest {
  std::optional<int> keep_runs;
  std::optional<int> keep_logs;
};

struct PruneArguments {
  PruneRequest request;
};

CommandSyntax syntax_of(PlanArguments& arguments);
CommandSyntax syntax_of(RunArguments& arguments);
CommandSyntax syntax_of(RunsArguments& arguments);
CommandSyntax syntax_of(ShowArguments& arguments);
CommandSyntax syntax_of(HistoryArguments& arguments);
CommandSyntax syntax_of(FlakyArguments& arguments);
CommandSyntax syntax_of(DurationsArguments& arguments);
CommandSyntax syntax_of(PruneArguments& arguments);

}  // namespace proctor
