#include "agent/frameworks/frameworks.hpp"

#include <algorithm>
#include <pugixml.hpp>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

constexpr int k_skip_code = 77;
constexpr int k_catch2_all_skipped_code = 4;

Attempt ended_early(ExitStatus status) {
  return {.outcome = Outcome::failed,
          .reason = to_string(status) + " before the test framework reported a result"};
}

std::string catch2_escaped(const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    escaped += contains("\\,[]\"~", {&c, 1}) ? std::string{'\\', c} : std::string{c};
  }
  return escaped;
}

// Catch2 ignores case, and takes a star at either end as a wildcard even when it is escaped.
bool catch2_selects(const std::string& name, const std::string& other) {
  const std::string hidden = replace_all(name, "*", "\n");
  std::string pattern = hidden;
  for (const size_t end : {size_t{0}, pattern.size() - 1}) {
    pattern[end] = pattern[end] == '\n' ? '*' : pattern[end];
  }
  return wildcard_match(pattern, replace_all(other, "*", "\n"), Case::ignored);
}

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

}  // namespace

std::span<const RunnerKind> runner_kinds() {
  static const std::vector<RunnerKind> kinds{
      {"command"}, {"catch2"}, {"gtest"}, {"pytest", true, {"python3", "-m", "pytest"}}};
  return kinds;
}

BinaryEntry parse_binary_entry(const std::string& entry) {
  const size_t separator = entry.find("::");
  const std::string binary = entry.substr(0, separator);
  return {
      contains(binary, "/") ? binary : "./" + binary,
      separator == std::string::npos ? "" : std::string(trim(std::string_view(entry).substr(separator + 2)))};
}

Result<std::vector<std::string>> entry_words(const std::string& kind, const std::string& entry) {
  if (kind == "command") {
    return split_words(entry);
  }
  if (kind == "pytest") {
    return parse_pytest_entry(entry).map([](const auto&) { return std::vector<std::string>{}; });
  }
  const BinaryEntry parsed = parse_binary_entry(entry);
  if (entry.starts_with("::") || (parsed.name.empty() && contains(entry, "::"))) {
    return fail("the entry must read path/to/binary::test name");
  }
  return std::vector{parsed.binary};
}

std::vector<std::string> catch2_selection(const std::string& name, const std::vector<std::string>& known) {
  // The leading space keeps a name that starts with '-' from being read as an option.
  std::vector<std::string> words{(name.starts_with('-') ? " " : "") + catch2_escaped(name)};
  for (const std::string& other : known) {
    if (catch2_selects(name, other) && !catch2_selects(other, name)) {
      words.push_back("~" + catch2_escaped(other));
    }
  }
  return words;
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

std::vector<std::string> parse_catch2_listing(std::string_view output) {
  std::vector<std::string> names;
  for (const std::string_view line : lines(output)) {
    const bool quoted = line.starts_with("\"#") && line.ends_with('"');
    if (!trim(line).empty()) {
      names.emplace_back(trim(quoted ? line.substr(1, line.size() - 2) : line));
    }
  }
  return names;
}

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

Attempt judge_command(ExitStatus status, const AttemptLog& log) {
  if (status.is(0)) {
    return {.outcome = Outcome::passed};
  }
  if (status.is(k_skip_code)) {
    return {.outcome = Outcome::skipped,
            .reason = log.skip_reason().empty() ? to_string(status) : log.skip_reason()};
  }
  return {.outcome = Outcome::failed, .reason = to_string(status)};
}

Attempt judge_catch2(ExitStatus status, const AttemptLog& log) {
  const std::string totals = replace_all(log.catch2_totals(), "failed as expected", "");
  if (totals.empty()) {
    // Catch2 2 exits with the number of failed assertions, which may happen to be 77.
    const bool skipped = status.is(k_skip_code) && !log.saw_catch2_failure();
    return skipped ? judge_command(status, log) : ended_early(status);
  }
  const bool only_skips =
      contains(totals, "skipped") && !contains(totals, "passed") && !contains(totals, "failed");
  if (only_skips && (status.is(0) || status.is(k_catch2_all_skipped_code))) {
    return {.outcome = Outcome::skipped, .reason = "the test skipped itself"};
  }
  if (status.is(0) && !contains(totals, "failed")) {
    return {.outcome = Outcome::passed};
  }
  return {.outcome = Outcome::failed,
          .reason = status.is(0) ? "Catch2 reported a failure" : to_string(status)};
}

Attempt judge_gtest(ExitStatus status, const AttemptLog& log, const std::string& xml_report) {
  pugi::xml_document report;
  if (!report.load_string(xml_report.c_str())) {
    return status.is(k_skip_code) ? judge_command(status, log) : ended_early(status);
  }
  if (!status.is(0) || report.select_node("//failure")) {
    return {.outcome = Outcome::failed,
            .reason = status.is(0) ? "GoogleTest reported a failure" : to_string(status)};
  }
  const auto started = report.select_nodes("//testcase[@status='run']");
  if (started.empty()) {
    return {.outcome = Outcome::failed, .ran = false, .reason = "no such test: GoogleTest ran nothing"};
  }
  if (started.size() == report.select_nodes("//testcase[@status='run' and @result='skipped']").size()) {
    const auto message = lines(trim(report.select_node("//skipped").node().attribute("message").value()));
    return {.outcome = Outcome::skipped,
            .reason = message.size() > 1 ? std::string(message[1]) : "the test skipped itself"};
  }
  return {.outcome = Outcome::passed};
}

}  // namespace proctor
