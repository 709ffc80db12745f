#include "options/waive_commands.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {
namespace {

// Unlike a plain list option, this one refuses an empty value, which would match everything.
Option texts_option(std::string names, std::string value, std::string help,
                    std::vector<std::string>& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) -> Result<> {
            if (trim(text).empty()) {
              return fail(ErrorKind::invalid_input, "has an empty value");
            }
            target.emplace_back(trim(text));
            return {};
          }};
}

Option tests_argument(std::vector<std::string>& target) {
  return texts_option("TEST", "[TEST...]",
                      "Tests, families, files or * patterns; - reads them from standard input", target);
}

// Only numbers are split at commas, because any other text may hold one.
Option bugs_option(std::vector<std::string>& target) {
  Option option = texts_option(
      "--bug", "TEXT", "Only the lines whose reason or comment mentions this; may be given several times",
      target);
  option.take = [take = option.take](const std::string& text) -> Result<> {
    const bool only_numbers = text.find_first_not_of("0123456789, ") == std::string::npos;
    for (const std::string_view bug : only_numbers ? split(text, ',') : std::vector<std::string_view>{text}) {
      if (auto taken = take(std::string(bug)); !taken) {
        return taken;
      }
    }
    return {};
  };
  return option;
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

std::vector<Option> waiver_filter_options(
    WaiverFilter& filter, std::string on_help = "Only the lines for this GPU type, stage or architecture") {
  return {tests_argument(filter.tests),
          scopes_option(std::move(on_help), filter.scopes),
          {"--unscoped", "", "Only the lines without a scope",
           [&filter](const std::string&) -> Result<> {
             filter.scopes.emplace_back();
             return {};
           }},
          bugs_option(filter.bugs),
          switch_option("--expired", "Only the lines that are past their date", filter.expired)};
}

Option dead_option(WaiverFilter& filter) {
  return switch_option("--dead", "Only the lines whose test no list has", filter.dead);
}

std::vector<Option> running_marker_options(WaiverFields& fields) {
  return {switch_option("--xfail", "Run it and expect a failure, in place of skipping it", fields.xfail),
          switch_option("--unstable", "Run it, but never let it fail a run", fields.unstable)};
}

}  // namespace

CommandSyntax syntax_of(WaiveAddArguments& arguments) {
  WaiveAddRequest& request = arguments.request;
  WaiverFields& fields = request.fields;
  const std::vector<Option> what{
      tests_argument(request.tests),
      text_option("--reason", "TEXT", "Why; best a link to the bug (required)", fields.reason),
      scopes_option("Only on this GPU type, stage or architecture (sm90); may be given several times",
                    request.scopes),
      owner_option("Who looks after it", fields.owner),
      text_option("--expires", "DATE",
                  "When 'waive audit' starts to fail: YYYY-MM-DD, or days from now as 30d", fields.expires)};
  const std::vector<Option> how{
      texts_option(
          "--from-run", "RUN|FILE...",
          "The failures in a JUnit file, in a run's JSON, or in a stored run (its number, or 'last')",
          request.from_runs),
      text_option("--error", "TEXT", "With --from-run, only the failures with this error", request.error),
      dry_run_option(request.dry_run), json_option(arguments.json)};
  return {"waive add", "Waive tests, every test that fits a pattern, or a run's failures",
          join_options({what, running_marker_options(fields), how}),
          "Add, remove, merge and look after waivers"};
}

CommandSyntax syntax_of(WaiveEditArguments& arguments) {
  WaiveEditRequest& request = arguments.request;
  WaiverFields& fields = request.fields;
  const std::vector<Option> changes{
      text_option("--reason", "TEXT", "The new reason", fields.reason),
      owner_option("The new owner, or 'none'", fields.owner),
      text_option("--expires", "DATE", "The new last day: YYYY-MM-DD, days from now as 30d, or 'none'",
                  fields.expires),
      switch_option("--skip", "Skip it", fields.skip)};
  return {"waive edit", "Change the reason, owner, expiry or marker of waivers in place",
          join_options({waiver_filter_options(request.filter),
                        changes,
                        running_marker_options(fields),
                        {dry_run_option(request.dry_run), json_option(arguments.json)}})};
}

CommandSyntax syntax_of(WaiveRemoveArguments& arguments) {
  WaiveRemoveRequest& request = arguments.request;
  const std::vector<Option> own{dead_option(request.filter), dry_run_option(request.dry_run),
                                json_option(arguments.json)};
  return {"waive remove", "Remove waivers, and say how to prove that their tests pass",
          join_options({waiver_filter_options(
                            request.filter,
                            "Only on this GPU type, stage or architecture; a wider line stays for the rest"),
                        own})};
}

CommandSyntax syntax_of(WaiveListArguments& arguments) {
  WaiveListRequest& request = arguments.request;
  const std::vector<Option> own{
      dead_option(request.filter),
      owner_option("Only this owner's", request.filter.owner),
      marker_option(request.filter.marker),
      text_option("--stage", "STAGE", "Only those that apply in this stage, or in those of a pattern",
                  request.stage),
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
      list_option("--stage-list", "STAGES", "Run the tests only in these stages", request.stages.stage_list),
      list_option("--gpu-type", "TYPES", "Run the tests only in stages on these GPU types",
                  request.stages.gpu_type),
      list_option("--exclude-stage", "STAGES", "Run no test in these stages", request.stages.exclude_stage),
      texts_option("--test", "PATTERN", "The same as TEST", request.filter.tests),
      texts_option("--exclude-test", "PATTERN", "Leave out the waivers of these tests",
                   request.excluded_tests),
      switch_option("--here", "Leave out the waivers that this machine cannot test in any stage",
                    request.here),
      switch_option("--detailed-log", "Show the tests' output as it comes", request.detailed_log),
      switch_option("--high-priority", "Go ahead in a queue, where there is one", request.high_priority),
      jobs_option("Tests at once", request.jobs),
      inventory_option(request.local.inventory),
      executor_option(request.local.executor),
      text_option("--junit", "FILE", "Write a JUnit report of the run", request.reports.junit),
      text_option("--html", "FILE", "Write the run's report as one self-contained page",
                  request.reports.html),
      text_option("--summary", "FILE", "Append a summary of the run in Markdown", request.reports.summary),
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
