#include "agent/frameworks/gtest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "agent/frameworks/test_binary.hpp"
#include "base/text.hpp"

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

bool is_disabled_gtest(const std::string& name) {
  return name.starts_with("DISABLED_") || contains(name, ".DISABLED_") || contains(name, "/DISABLED_");
}

CaseReport read_gtest_case(pugi::xml_node test) {
  CaseReport report{
      .id = fmt::format("{}.{}", test.attribute("classname").value(), test.attribute("name").value()),
      .outcome = Outcome::passed,
      .duration = Seconds(parse_number(test.attribute("time").value()).value_or(0))};
  for (const pugi::xml_node property : test.child("properties").children("property")) {
    report.properties[property.attribute("name").value()] = property.attribute("value").value();
  }
  for (const pugi::xml_node failure : test.children("failure")) {
    // The message is a location and then the text, which GoogleTest's console joins in this way.
    std::string message(trim(failure.attribute("message").value()));
    report.output += message.insert(std::min(message.find('\n'), message.size()), ": Failure") + '\n';
    report.outcome = Outcome::failed;
  }
  if (report.outcome == Outcome::failed) {
    return report;
  }
  // If a global environment skips, GoogleTest calls the tests completed. Only their time of starting, which
  // is zero in the local time zone, shows that they never ran.
  const std::string_view started = test.attribute("timestamp").value();
  if (std::string_view(test.attribute("result").value()) == "skipped") {
    const auto message = lines(trim(test.child("skipped").attribute("message").value()));
    report.outcome = Outcome::skipped;
    report.reason = message.size() > 1 ? message[1] : "the test skipped itself";
  } else if (started.starts_with("1970-01-01") || started.starts_with("1969-12-31")) {
    report.outcome = Outcome::skipped;
    report.reason = "GoogleTest did not start it, as when a global environment skips";
  }
  return report;
}

class GtestFramework final : public BinaryFramework {
 public:
  RunnerKind kind() const override { return {.name = "gtest", .has_cases = true}; }

  std::optional<std::vector<std::string>> list_tests(const Query& query, Listed which) const override {
    const Captured listing = which == Listed::all ? query({"--gtest_list_tests", "--gtest_filter=*"})
                                                  : query({"--gtest_list_tests"});
    if (!listing.succeeded()) {
      return std::nullopt;
    }
    auto names = parse_gtest_listing(listing.out);
    if (which == Listed::run_by_default) {
      std::erase_if(names, is_disabled_gtest);
    }
    return names;
  }

  std::vector<std::string> selection_variables() const override {
    return {"GTEST_FILTER", "GTEST_FLAGFILE",  "GTEST_TOTAL_SHARDS",   "GTEST_SHARD_INDEX",
            "GTEST_REPEAT", "GTEST_FAIL_FAST", "TESTBRIDGE_TEST_ONLY", "TESTBRIDGE_TEST_RUNNER_FAIL_FAST"};
  }

  std::vector<std::string> arguments(const BinarySelection& selection) const override {
    if (selection.names.empty()) {
      return {};
    }
    return {gtest_selection(selection.names, selection.known), "--gtest_also_run_disabled_tests"};
  }

  std::string report_option() const override { return "--gtest_output=xml:"; }

  BinaryReport read_report(const BinarySelection& /*selection*/, const BinaryEnding& ending) const override {
    return read_gtest_report(ending);
  }

  OutputHint read_line(std::string_view line) const override {
    constexpr std::string_view k_start = "[ RUN      ] ";
    if (const size_t at = line.find(k_start); at != std::string_view::npos) {
      return {.started = trim(line.substr(at + k_start.size()))};
    }
    const bool failed = contains(line, "[  FAILED  ] ");
    return {.ended = failed || contains(line, "[       OK ] ") || contains(line, "[  SKIPPED ] "),
            .failed_outside = failed && line.ends_with(": SetUpTestSuite or TearDownTestSuite")};
  }
};

}  // namespace

std::vector<std::string> parse_gtest_listing(std::string_view output) {
  std::vector<std::string> names;
  std::string suite;
  for (const std::string_view line : lines(output)) {
    const std::string_view name =
        trim(line.substr(0, std::min(line.find("  # TypeParam = "), line.find("  # GetParam() = "))));
    if (!line.starts_with("  ")) {
      suite = name.ends_with('.') ? name : "";
    } else if (!suite.empty() && !name.empty()) {
      names.push_back(suite + std::string(name));
    }
  }
  return names;
}

std::string gtest_selection(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  std::vector<std::string> wanted;
  std::vector<std::string> unwanted;
  for (const std::string& name : names) {
    if (!contains(wanted.emplace_back(gtest_escaped(name)), "?")) {
      continue;
    }
    for (const std::string& other : known) {
      if (gtest_selects(name, other) &&
          std::ranges::none_of(names, [&](const std::string& one) { return gtest_selects(other, one); })) {
        unwanted.push_back(gtest_escaped(other));
      }
    }
  }
  return "--gtest_filter=" + join(wanted, ":") + (unwanted.empty() ? "" : "-" + join(unwanted, ":"));
}

BinaryReport read_gtest_report(const BinaryEnding& ending) {
  pugi::xml_document document;
  if (!document.load_string(ending.report.c_str())) {
    return {};
  }
  BinaryReport report{.complete = true};
  // Old versions leave the failure of a suite's set-up or tear-down out of the report.
  bool failed_outside = ending.failed_outside && !ending.status.is(0);
  for (const pugi::xpath_node& test : document.select_nodes("//testcase[@status='run']")) {
    CaseReport one = read_gtest_case(test.node());
    if (std::string_view(test.node().attribute("name").value()).empty()) {
      failed_outside = failed_outside || is_failure(one.outcome);
    } else {
      report.cases.push_back(std::move(one));
    }
  }
  const bool has_failed = std::ranges::any_of(report.cases, is_failure, &CaseReport::outcome);
  if (failed_outside) {
    report.problem = "GoogleTest reported a failure in a set-up or tear-down outside the tests";
  } else if (!ending.status.is(0) && !(has_failed && ending.status.is(1))) {
    report.problem = unexplained_exit(ending.status);
  }
  return report;
}

const Framework& gtest_framework() {
  static const GtestFramework framework;
  return framework;
}

}  // namespace proctor
