#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "app/runs/list_flaky.hpp"
#include "base/encoding.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"
#include "report/analysis_text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::vector<std::string> waive_commands(const FlakyTest& test, const Invocation& invocation) {
  std::vector<std::string> commands;
  commands.reserve(test.waive_arguments.size());
  for (const auto& arguments : test.waive_arguments) {
    commands.push_back(invocation.shell_command(arguments));
  }
  return commands;
}

std::string latest_error(const FlakyTest& test) {
  return test.flakes.failing.front().error.value_or(ErrorFingerprint{}).text;
}

Json flaky_json(const FlakyTest& test, const Invocation& invocation) {
  const Flakiness& history = test.flakes.summary;
  Json json{{"id", test.key.test},
            {"stage", test.key.stage},
            {"gpu", test.key.gpu},
            {"gpu_lost_s", rounded_seconds(test.flakes.gpu_lost)},
            {"lost_s", rounded_seconds(test.flakes.lost)},
            {"rate", history.rate()},
            {"failures", history.failures},
            {"attempts", history.attempts},
            {"commits", history.commits},
            {"failed_in", history.failed_in},
            {"passed_in", history.passed_in},
            {"error", latest_error(test)},
            {"waive_commands", waive_commands(test, invocation)}};
  for (const FlakyTest& inner : test.cases) {
    const Flakiness& own = inner.flakes.summary;
    json["cases"].push_back({{"id", inner.key.test},
                             {"rate", own.rate()},
                             {"failures", own.failures},
                             {"attempts", own.attempts},
                             {"error", latest_error(inner)}});
  }
  if (!test.note.empty()) {
    json["note"] = test.note;
  }
  return json;
}

std::string flaky_block(const FlakyTest& test, size_t rank, const Invocation& invocation) {
  const Flakes& flakes = test.flakes;
  const auto line = [](std::string_view label, const std::string& text) {
    return fmt::format("   {:<7}{}\n", label, printable_line(text));
  };
  std::string text = fmt::format(
      "{}. {}  {}\n", rank, Terminal::of(STDOUT_FILENO).paint(printable_line(test.key.test), Colour::bold),
      printable_line(test.key.stage));
  text += line("lost:", flakes.gpu_lost > Seconds(0) ? format_duration(flakes.gpu_lost) + " of GPU time"
                                                     : format_duration(flakes.lost) + ", without a GPU");
  text += line("rate:", describe_rate(flakes.summary) + ", in " + name_runs(flakes.summary.failed_in));
  text += line("error:", latest_error(test));
  constexpr size_t k_most_cases = 10;
  for (size_t i = 0; i < std::min(test.cases.size(), k_most_cases); ++i) {
    text += line("case:", test.cases[i].key.test + " " + describe_rate(test.cases[i].flakes.summary));
  }
  if (test.cases.size() > k_most_cases) {
    text += line("", fmt::format("and {} more", test.cases.size() - k_most_cases));
  }
  for (const std::string& command : waive_commands(test, invocation)) {
    text += line("waive:", command);
  }
  return test.note.empty() ? text : text + line("note:", test.note);
}

}  // namespace

ExitCode flaky_command(const FlakyArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto listing = list_flaky_tests(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!listing) {
    return report_error(listing.error());
  }
  const auto& [tests, total] = *listing;
  if (arguments.json) {
    Json array = Json::array();
    for (const FlakyTest& test : tests) {
      array.push_back(flaky_json(test, invocation));
    }
    print_json({{"total", total}, {"tests", array}});
    return ExitCode::ok;
  }
  for (size_t i = 0; i < tests.size(); ++i) {
    print_data((i == 0 ? "" : "\n") + flaky_block(tests[i], i + 1, invocation));
  }
  if (total == 0) {
    print_note(fmt::format("No stored test{} has both passed and failed on one commit.\n",
                           arguments.request.test ? " of that name" : ""));
  } else if (total > tests.size()) {
    print_note(fmt::format("\n--limit {} shows them all.\n", total));
  }
  return ExitCode::ok;
}

}  // namespace proctor
