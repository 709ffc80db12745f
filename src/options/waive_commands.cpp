#include "options/waive_commands.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {
namespace {

Option optional_test_argument(std::optional<std::string>& target) {
  return text_option("TEST", "[TEST]", "A test, or a pattern in which * stands for any text", target);
}

Option owner_option(std::string help, std::optional<std::string>& target) {
  return text_option("--owner", "NAME", std::move(help), target);
}

Option days_option(std::string names, std::string help, std::optional<int>& target) {
  constexpr int k_most_days = 100'000;
  return count_option(std::move(names), std::move(help), k_most_days, target);
}

// The user may give --on several times, and each value may hold several scopes with commas between them.
Option scopes_option(std::string help, std::vector<std::string>& target) {
  return {"--on", "SCOPE", std::move(help), [&target](const std::string& text) -> Result<> {
            for (std::string_view scope : split(text, ',')) {
              scope = trim(scope);
              scope.remove_prefix(scope.starts_with(k_scope_prefix) ? k_scope_prefix.size() : 0);
              scope.remove_suffix(scope.ends_with('/') ? 1 : 0);
              if (scope.empty()) {
                return fail(ErrorKind::invalid_input,
                            "has an empty value; give a GPU type, a stage or an architecture such as sm90");
              }
              target.emplace_back(scope);
            }
            return {};
          }};
}

Option marker_option(std::optional<Marker>& target) {
  return {"--marker", "SKIP|XFAIL|UNSTABLE", "Only those with this marker",
          [&target](const std::string& text) -> Result<> {
            for (const Marker marker : {Marker::skip, Marker::xfail, Marker::unstable}) {
              if (equal_ignoring_case(text, to_string(marker))) {
                target = marker;
                return {};
              }
            }
            return fail(ErrorKind::invalid_input,
                        fmt::format("takes SKIP, XFAIL or UNSTABLE, not '{}'", text));
          }};
}

std::vector<Option> waiver_filter_options(WaiverFilter& filter) {
  return {optional_test_argument(filter.test),
          scopes_option("Only the lines with this scope", filter.scopes),
          {"--unscoped", "", "Only the lines without a scope",
           [&filter](const std::string&) -> Result<> {
             filter.scopes.emplace_back();
             return {};
           }},
          text_option("--bug", "TEXT", "Only the lines whose reason or comment mentions this", filter.bug)};
}

}  // namespace

CommandSyntax syntax_of(WaiveAddArguments& arguments) {
  WaiveAddRequest& request = arguments.request;
  return {
      "waive add",
      "Waive a test, every test that fits a pattern, or a run's failures",
      {optional_test_argument(request.test),
       text_option("--reason", "TEXT", "Why; best a link to the bug (required)", request.reason),
       scopes_option("Only on this GPU type, stage or architecture (sm90); may be given several times",
                     request.scopes),
       owner_option("Who looks after it", request.owner),
       text_option("--expires", "DATE",
                   "When 'waive audit' starts to fail: YYYY-MM-DD, or days from now as 30d", request.expires),
       switch_option("--xfail", "Run it and expect a failure, in place of skipping it", request.xfail),
       switch_option("--unstable", "Run it, but never let it fail a run", request.unstable),
       text_option("--from-run", "RUN", "That run's failures, each on the platform where it failed",
                   request.from_run),
       dry_run_option(request.dry_run), json_option(arguments.json)},
      "Add, remove, merge and look after waivers"};
}

CommandSyntax syntax_of(WaiveRemoveArguments& arguments) {
  WaiveRemoveRequest& request = arguments.request;
  const std::vector<Option> own{dry_run_option(request.dry_run), json_option(arguments.json)};
  return {"waive remove", "Remove waivers, and say how to prove that their tests pass",
          join_options({waiver_filter_options(request.filter), own})};
}

CommandSyntax syntax_of(WaiveListArguments& arguments) {
  WaiveListRequest& request = arguments.request;
  const std::vector<Option> own{
      owner_option("Only this owner's", request.filter.owner),
      marker_option(request.filter.marker),
      text_option("--stage", "STAGE", "Only those that apply in this stage, or in those of a pattern",
                  request.stage),
      switch_option("--expired", "Only those past their date", request.expired),
      days_option("--older-than", "Only those added more than N days ago", request.older_than_days),
      json_option(arguments.json)};
  return {"waive list", "List waivers, with their age from git",
          join_options({waiver_filter_options(request.filter), own})};
}

CommandSyntax syntax_of(WaiveDiffArguments& arguments) {
  return {"waive diff",
          "Show which tests stop or start running once this branch is merged",
          {base_option("The branch that it will be merged into (default: HEAD, for what is not committed)",
                       arguments.request.base),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(WaiveMergeArguments& arguments) {
  WaiveMergeRequest& request = arguments.request;
  return {"waive merge",
          "Merge two waive files by scope and test; serves as a git merge driver",
          {text_option("BASE", "FILE", "The common ancestor", request.base),
           text_option("OURS", "FILE", "Our version, which gets the result", request.ours),
           text_option("THEIRS", "FILE", "Their version", request.theirs),
           text_option("--name", "PATH", "What messages call the result; git's %P", request.name),
           json_option(arguments.json)}};
}

CommandSyntax syntax_of(WaiveVerifyArguments& arguments) {
  WaiveVerifyRequest& request = arguments.request;
  const std::vector<Option> own{
      repeat_option("How often each test must pass (default: 3)", request.repeat),
      switch_option("--remove", "Remove the lines that passed every time, everywhere that they apply",
                    request.remove),
      jobs_option("Tests at once", request.jobs),
      inventory_option(request.local.inventory),
      executor_option(request.local.executor),
      json_option(arguments.json)};
  return {"waive verify", "Run waived tests afresh, to see which waivers are no longer needed",
          join_options({waiver_filter_options(request.filter), own})};
}

CommandSyntax syntax_of(WaiveAuditArguments& arguments) {
  WaiveAuditRequest& request = arguments.request;
  const std::vector<Option> own{
      days_option("--max-age", "The days after which a waiver is old (default: 90)", request.max_age_days),
      text_option("--bug-pattern", "PATTERN", "What a reason must hold to name a bug, such as 'nvbugs/*'",
                  request.bug_pattern),
      strict_option(request.strict)};
  return {"waive audit", "Find waivers that are expired, old, or without a reason or a bug",
          join_options({own, format_options(request.format)})};
}

}  // namespace proctor
