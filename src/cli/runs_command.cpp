#include <unistd.h>

#include "app/past_runs.hpp"
#include "cli/past_format.hpp"
#include "cli/subcommand.hpp"
#include "report/json_report.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::string runs_json(const std::vector<RunSummary>& runs) {
  Json list = Json::array();
  for (const RunSummary& run : runs) {
    Json json = run_identity_json(run);
    json.update({{"full", run.full},
                 {"verdict", to_string(run.verdict)},
                 {"duration_s", to_json_value(run.duration)},
                 {"counts", Json::object()}});
    for (const auto& [outcome, count] : run.tally) {
      json["counts"][std::string(to_string(outcome))] = count;
    }
    list.push_back(std::move(json));
  }
  return dump({{"schema", k_json_schema}, {"runs", list}}) + "\n";
}

std::string runs_table(const std::vector<RunSummary>& runs) {
  const Terminal terminal = Terminal::of(STDOUT_FILENO);
  std::vector<std::vector<std::string>> rows{
      {"Run", "Started", "Commit", "Verdict", "Scope", "Time", "Tests"}};
  for (const RunSummary& run : runs) {
    auto& row = rows.emplace_back(run_identity_cells(run));
    row.insert(row.end(),
               {terminal.paint(run.verdict), run.full ? "full" : "partial",
                run.duration ? format_duration(*run.duration) : "", run.duration ? describe(run.tally) : ""});
  }
  return format_table(rows);
}

class RunsCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"runs",
            "List the stored runs, newest first",
            {count_option("-n,--limit", "At most N runs (default 20; all with --json)", k_most_rows, m_limit),
             json_option(m_json)}};
  }

  ExitCode run(const Invocation& invocation) override {
    const auto most = static_cast<size_t>(m_limit.value_or(m_json ? k_most_rows : 20));
    const auto runs = open_existing_store(invocation.project).and_then([&](std::optional<Store>&& store) {
      return store ? store->runs(most) : std::vector<RunSummary>{};
    });
    if (!runs) {
      return print_error(runs.error().message);
    }
    if (runs->empty() && !m_json) {
      print_note("No run is stored yet.\n");
    } else {
      print_data(m_json ? runs_json(*runs) : runs_table(*runs));
    }
    return ExitCode::ok;
  }

 private:
  std::optional<int> m_limit;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_runs_command() {
  return std::make_unique<RunsCommand>();
}

}  // namespace proctor
