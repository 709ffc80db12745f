#include "options/inspect_commands.hpp"
#include "options/run_commands.hpp"
#include "options/waive_commands.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// Parses the words into `arguments`, and returns the text of the errors.
template <typename Arguments>
std::string parse_into(Arguments& arguments, const std::vector<std::string>& words) {
  std::optional<std::string> directory;
  Diagnostics diagnostics;
  parse_command(program_syntax(directory), {syntax_of(arguments)}, "", words, diagnostics);
  return diagnostics.text();
}

TEST_CASE("the flags of run are stored in its request") {
  RunArguments arguments;
  CHECK(
      parse_into(arguments, {"run", "-j", "4", "--repeat=2", "--base", "main", "--junit", "a.xml", "--json"})
          .empty());
  CHECK(arguments.request.jobs == 4);
  CHECK(arguments.request.options.repeat == 2);
  CHECK(arguments.request.local.base == "main");
  CHECK(arguments.request.reports.junit == "a.xml");
  CHECK(arguments.json);
}

TEST_CASE("a shared flag has the same limit in every command") {
  const std::string error =
      "proctor: error: --jobs takes a whole number from 1 to the limit of 4,096, not '4097'\n";
  RunArguments run;
  CHECK(parse_into(run, {"run", "-j", "4097"}) == error);
  WaiveVerifyArguments verify;
  CHECK(parse_into(verify, {"waive", "verify", "-j", "4097"}) == error);
}

TEST_CASE("the flag --json is short for --format json, and contradicts another format") {
  PlanArguments plan;
  CHECK(parse_into(plan, {"plan", "--json", "--format", "json"}).empty());
  CHECK(plan.request.format == PlanFormat::json);
  CheckArguments check;
  CHECK(parse_into(check, {"check", "--json", "--format", "github"}) ==
        "proctor: error: --json contradicts another format; keep one\n");
}

TEST_CASE("a waiver filter takes scopes as the waive file writes them, with commas between") {
  WaiveListArguments arguments;
  CHECK(
      parse_into(arguments, {"waive", "list", "--on", "full:H100/, sm90", "--unscoped", "--marker", "xfail"})
          .empty());
  CHECK(arguments.request.filter.scopes == std::vector<std::string>{"H100", "sm90", ""});
  CHECK(arguments.request.filter.marker == Marker::xfail);
}

}  // namespace
}  // namespace proctor::testing
