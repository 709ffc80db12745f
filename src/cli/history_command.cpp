#include <fmt/core.h>
#include <unistd.h>

#include "app/past_runs.hpp"
#include "base/encoding.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/past_format.hpp"
#include "cli/subcommand.hpp"
#include "record/attempt_fields.hpp"
#include "report/json_report.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

using History = std::vector<PastResult>;

Json history_json(const History& history) {
  Json results = Json::array();
  for (const PastResult& result : history) {
    Json json = run_identity_json(result.run);
    json.update({{"stage", result.stage},
                 {"gpu", result.gpu},
                 {"outcome", to_string(result.outcome)},
                 {"duration_s", rounded_seconds(result.duration)},
                 {"attempts", result.attempts},
                 {"reason", result.reason},
                 {"metrics", to_json_value(result.metrics)}});
    results.push_back(std::move(json));
  }
  return {{"id", history.front().test}, {"results", std::move(results)}};
}

std::string history_table(const History& history, const Terminal& terminal) {
  std::vector<std::vector<std::string>> rows{
      {"Run", "Started", "Commit", "Stage", "GPU", "Outcome", "Time", "Notes"}};
  Tally tally;
  for (const PastResult& result : history) {
    ++tally[result.outcome];
    std::vector<std::string> notes{result.attempts > 1 ? counted(result.attempts, "attempt") : "",
                                   abridged(result.reason, 100)};
    for (const Metric& metric : result.metrics) {
      notes.emplace_back(trim(fmt::format("{} {} {}", metric.name, metric.value, metric.unit)));
    }
    std::erase(notes, "");
    auto& row = rows.emplace_back(run_identity_cells(result.run));
    row.insert(row.end(), {result.stage, printable_line(result.gpu), terminal.paint(result.outcome),
                           result.attempts > 0 ? format_duration(result.duration) : "",
                           printable_line(join(notes, "; "))});
  }
  return fmt::format("{}: {}\n{}", terminal.paint(printable_line(history.front().test), Colour::bold),
                     describe(tally), format_table(rows, "  "));
}

class HistoryCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"history",
            "Show a test's past results and metrics, newest first",
            {text_option("TEST", "TEST", "A test's name, a part of it, or a * pattern", m_test),
             count_option("-n,--limit", "At most N results for each test (default 20)", k_most_rows, m_limit),
             json_option(m_json)}};
  }

  ExitCode run(const Invocation& invocation) override {
    auto store = open_existing_store(invocation.project);
    if (!store) {
      return print_error(store.error().message);
    }
    const auto names = *store ? (*store)->test_names() : std::vector<std::string>{};
    if (!names) {
      return print_error(names.error().message);
    }
    const auto tests = matching_test_names(*m_test, *names);
    if (tests.empty()) {
      return print_error(fmt::format("no stored run holds a test that matches '{}'{}", *m_test,
                                     did_you_mean(nearest_names(*m_test, *names))));
    }
    Json json{{"schema", k_json_schema}, {"tests", Json::array()}};
    std::vector<std::string> tables;
    for (const std::string& test : tests) {
      const auto history = (*store)->history(test, static_cast<size_t>(m_limit.value_or(20)));
      if (!history) {
        return print_error(history.error().message);
      }
      if (!history->empty()) {  // unless another process has just pruned it
        json["tests"].push_back(history_json(*history));
        tables.push_back(history_table(*history, Terminal::of(STDOUT_FILENO)));
      }
    }
    print_data(m_json ? dump(json) + "\n" : join(tables, "\n"));
    return ExitCode::ok;
  }

 private:
  std::optional<std::string> m_test;
  std::optional<int> m_limit;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_history_command() {
  return std::make_unique<HistoryCommand>();
}

}  // namespace proctor
