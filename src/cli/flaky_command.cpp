#include <fmt/core.h>
#include <unistd.h>

#include "app/flaky_tests.hpp"
#include "app/past_runs.hpp"
#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "cli/past_format.hpp"
#include "cli/subcommand.hpp"
#include "report/analysis_text.hpp"
#include "report/json_report.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::vector<std::string> waive_commands(const FlakyTest& test, const Invocation& invocation) {
  std::vector<std::string> commands;
  commands.reserve(test.waive_arguments.size());
  for (const auto& arguments : test.waive_arguments) {
    commands.push_back(quote_words(invocation.words()) + " " + quote_words(arguments));
  }
  return commands;
}

std::string latest_error(const FlakyTest& test) {
  return test.flakes.failing.front().error.value_or(ErrorFingerprint{}).text;
}

Json flaky_json(const FlakyTest& test, const Invocation& invocation) {
  const Flakiness& history = test.flakes.summary;
  Json json{{"id", test.subject.test},
            {"stage", test.subject.stage},
            {"gpu", test.subject.gpu},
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
  std::string text =
      fmt::format("{}. {}  {}\n", rank,
                  Terminal::of(STDOUT_FILENO).paint(printable_line(test.subject.test), Colour::bold),
                  printable_line(test.subject.stage));
  text += line("lost:", flakes.gpu_lost > Seconds(0) ? format_duration(flakes.gpu_lost) + " of GPU time"
                                                     : format_duration(flakes.lost) + ", without a GPU");
  text += line("rate:", describe_rate(flakes.summary) + ", in " + name_runs(flakes.summary.failed_in));
  text += line("error:", latest_error(test));
  for (const std::string& command : waive_commands(test, invocation)) {
    text += "   waive: " + printable(command) + "\n";  // a tab in a name must survive
  }
  return test.note.empty() ? text : text + line("note:", test.note);
}

class FlakyCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"flaky",
            "Rank the tests that have passed and failed on one commit by the GPU time that they lost",
            {count_option("-n,--limit", "At most N tests (default 20)", k_most_rows, m_limit),
             json_option(m_json)}};
  }

  ExitCode run(const Invocation& invocation) override {
    auto tests = open_existing_store(invocation.project).and_then([](std::optional<Store>&& store) {
      return store ? rank_flaky_tests(*store) : std::vector<FlakyTest>{};
    });
    if (!tests) {
      return print_error(tests.error().message);
    }
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(invocation.project, diagnostics);
    if (diagnostics.has_errors()) {
      print_diagnostics(diagnostics);
      return ExitCode::bad_input;
    }
    const size_t total = tests->size();
    tests->resize(std::min(total, static_cast<size_t>(m_limit.value_or(20))));
    propose_waivers(*tests, catalog);
    if (m_json) {
      Json json{{"schema", k_json_schema}, {"total", total}, {"tests", Json::array()}};
      for (const FlakyTest& test : *tests) {
        json["tests"].push_back(flaky_json(test, invocation));
      }
      print_data(dump(json) + "\n");
      return ExitCode::ok;
    }
    for (size_t i = 0; i < tests->size(); ++i) {
      print_data((i == 0 ? "" : "\n") + flaky_block((*tests)[i], i + 1, invocation));
    }
    if (total == 0) {
      print_note("No stored test has both passed and failed on one commit.\n");
    } else if (total > tests->size()) {
      print_note(fmt::format("\n--limit {} shows them all.\n", total));
    }
    return ExitCode::ok;
  }

 private:
  std::optional<int> m_limit;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_flaky_command() {
  return std::make_unique<FlakyCommand>();
}

}  // namespace proctor
