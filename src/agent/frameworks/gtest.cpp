#include "agent/frameworks/gtest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "agent/frameworks/test_binary.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "process/exchange.hpp"

namespace proctor {
namespace {

// A filter has no escapes, so its special characters can only be matched by `?`.
std::string gtest_escaped(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == ':' || c == '-' || c == '*'; }, '?');
  return name;
}

bool gtest_selects(const std::string& name, const std::string& other) {
  return std::ranges::equal(gtest_escaped(name), other,
                            [](char wanted, char c) { return wanted == '?' || wanted == c; });
}

class GtestFramework final : public BinaryFramework {
 public:
  RunnerKind kind() const override { return {"gtest"}; }

  std::optional<std::vector<std::string>> list_tests(const Query& query) const override {
    const Captured listing = query({"--gtest_list_tests", "--gtest_filter=*"});
    return listing.succeeded() ? std::optional(parse_gtest_listing(listing.out)) : std::nullopt;
  }

  Attempt run_binary(Supervisor& supervisor, const TestRequest& request,
                     const BinaryRun& run) const override {
    // The agent creates the report's file, because a test in a sandbox may be unable to. If that fails, the
    // test fails for lack of a report.
    const std::string report = fmt::format("{}/{}.xml", request.exchange_folder(), random_token());
    (void)offer_file(report, "", !request.command.sandbox.empty());
    std::vector<std::string> arguments{"--gtest_output=xml:" + report};
    if (!run.name.empty()) {
      arguments.insert(arguments.end(),
                       {gtest_selection(run.name, run.known), "--gtest_also_run_disabled_tests"});
    }
    const auto unfinished = run_until_exit(supervisor, request, with_words(run.command, arguments));
    const std::string xml = collect_file(report);
    return unfinished ? *unfinished : judge_gtest(supervisor.status(), xml, supervisor.log().skip_reason());
  }
};

}  // namespace

std::vector<std::string> parse_gtest_listing(std::string_view output) {
  std::vector<std::string> names;
  std::string suite;
  for (const std::string_view line : lines(output)) {
    const std::string_view name = trim(line.substr(0, line.find("  # ")));
    if (!line.starts_with("  ")) {
      suite = name.ends_with('.') ? name : "";
    } else if (!suite.empty() && !name.empty()) {
      names.push_back(suite + std::string(name));
    }
  }
  return names;
}

std::string gtest_selection(const std::string& name, const std::vector<std::string>& known) {
  std::vector<std::string> unwanted;
  for (const std::string& other : known) {
    if (gtest_selects(name, other) && !gtest_selects(other, name)) {
      unwanted.push_back(gtest_escaped(other));
    }
  }
  return "--gtest_filter=" + gtest_escaped(name) + (unwanted.empty() ? "" : "-" + join(unwanted, ":"));
}

Attempt judge_gtest(ExitStatus status, const std::string& xml_report, const std::string& skip_reason) {
  pugi::xml_document report;
  if (!report.load_string(xml_report.c_str())) {
    return status.is(k_skip_code) ? judge_exit(status, skip_reason) : judge_early_exit(status);
  }
  if (!status.is(0) || report.select_node("//failure")) {
    return {.outcome = Outcome::failed,
            .reason = status.is(0) ? "GoogleTest reported a failure" : to_string(status)};
  }
  const auto started = report.select_nodes("//testcase[@status='run']");
  if (started.empty()) {
    return missing_test("no such test: GoogleTest ran nothing");
  }
  if (started.size() == report.select_nodes("//testcase[@status='run' and @result='skipped']").size()) {
    const auto message = lines(trim(report.select_node("//skipped").node().attribute("message").value()));
    return {.outcome = Outcome::skipped,
            .reason = message.size() > 1 ? std::string(message[1]) : "the test skipped itself"};
  }
  return {.outcome = Outcome::passed};
}

const Framework& gtest_framework() {
  static const GtestFramework framework;
  return framework;
}

}  // namespace proctor
