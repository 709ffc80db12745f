#pragma once

// The commands of the group `proctor waive`.

#include <optional>
#include <string>
#include <vector>

#include "options/run_options.hpp"
#include "options/shared_options.hpp"
#include "waivers/edit.hpp"
#include "waivers/filter.hpp"

namespace proctor {

struct WaiveAddRequest {
  std::optional<std::string> test;
  std::optional<std::string> reason;
  std::vector<std::string> scopes;
  std::optional<std::string> owner;
  std::optional<std::string> expires;  // a date, or a number of days such as "30d"
  std::optional<std::string> from_run;
  bool xfail = false;
  bool unstable = false;
  bool dry_run = false;
};

struct WaiveAddArguments {
  WaiveAddRequest request;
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
  bool expired = false;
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
  LocalOptions local;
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
CommandSyntax syntax_of(WaiveRemoveArguments& arguments);
CommandSyntax syntax_of(WaiveListArguments& arguments);
CommandSyntax syntax_of(WaiveDiffArguments& arguments);
CommandSyntax syntax_of(WaiveMergeArguments& arguments);
CommandSyntax syntax_of(WaiveVerifyArguments& arguments);
CommandSyntax syntax_of(WaiveAuditArguments& arguments);

}  // namespace proctor
