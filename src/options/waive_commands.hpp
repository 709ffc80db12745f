#pragma once

// The commands of the group `proctor waive`.

#include <optional>
#include <string>
#include <vector>

#include "options/run_commands.hpp"
#include "options/shared_options.hpp"
#include "waivers/edit.hpp"
#include "waivers/filter.hpp"
#include "waivers/trial.hpp"

namespace proctor {

// What a waiver says besides its test and its scope, as typed.
struct WaiverFields {
  std::optional<std::string> reason;
  std::optional<std::string> owner;
  std::optional<std::string> expires;  // a date, or a number of days such as "30d"
  bool skip = false;
  bool xfail = false;
  bool unstable = false;
};

struct WaiveAddRequest {
  std::vector<std::string> tests;
  WaiverFields fields;
  std::vector<std::string> scopes;
  std::vector<std::string> from_runs;  // each is a run's number, "last", or a file
  std::optional<std::string> error;
  bool dry_run = false;
};

struct WaiveAddArguments {
  WaiveAddRequest request;
  bool json = false;
};

struct WaiveEditRequest {
  WaiverFilter filter;
  WaiverFields fields;
  bool dry_run = false;
};

struct WaiveEditArguments {
  WaiveEditRequest request;
  bool json = false;
};

struct WaiveRemoveRequest {
  WaiverFilter filter;
  bool dry_run = false;
};

struct WaiveRemoveArguments {
  WaiveRemoveRequest request;
  bool json = false;
};

struct WaiveListRequest {
  WaiverFilter filter;
  std::optional<std::string> stage;
  std::optional<int> older_than_days;
};

struct WaiveListArguments {
  WaiveListRequest request;
  bool json = false;
};

struct WaiveDiffRequest {
  std::optional<std::string> base;
};

struct WaiveDiffArguments {
  WaiveDiffRequest request;
  bool json = false;
};

// The three paths are required.
struct WaiveMergeRequest {
  std::optional<std::string> base;
  std::optional<std::string> ours;
  std::optional<std::string> theirs;
  std::optional<std::string> name;  // what messages call the merged file
};

struct WaiveMergeArguments {
  WaiveMergeRequest request;
  bool json = false;
};

struct WaiveVerifyRequest {
  WaiverFilter filter;
  std::optional<int> repeat;
  std::optional<int> jobs;
  TrialStages stages;
  std::vector<std::string> excluded_tests;
  LocalOptions local;
  ReportTargets reports;  // only the files
  bool here = false;
  bool detailed_log = false;
  bool high_priority = false;
  bool remove = false;
};

struct WaiveVerifyArguments {
  WaiveVerifyRequest request;
  bool json = false;
};

struct WaiveAuditRequest {
  std::optional<int> max_age_days;
  std::optional<std::string> bug_pattern;
  bool strict = false;
  FindingFormat format = FindingFormat::text;
};

struct WaiveAuditArguments {
  WaiveAuditRequest request;
};

CommandSyntax syntax_of(WaiveAddArguments& arguments);
CommandSyntax syntax_of(WaiveEditArguments& arguments);
CommandSyntax syntax_of(WaiveRemoveArguments& arguments);
CommandSyntax syntax_of(WaiveListArguments& arguments);
CommandSyntax syntax_of(WaiveDiffArguments& arguments);
CommandSyntax syntax_of(WaiveMergeArguments& arguments);
CommandSyntax syntax_of(WaiveVerifyArguments& arguments);
CommandSyntax syntax_of(WaiveAuditArguments& arguments);

}  // namespace proctor
