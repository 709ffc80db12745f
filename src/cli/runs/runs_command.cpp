#include <unistd.h>

#include "app/runs/list_runs.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"
#include "cli/runs/run_identity.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

Json runs_json(const std::vector<RunSummary>& runs) {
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
  return list;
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

}  // namespace

ExitCode runs_command(const RunsArguments& arguments, const Invocation& invocation) {
  RunsRequest request = arguments.request;
  if (arguments.json && !request.limit) {
    request.limit = k_most_rows;
  }
  const auto runs = list_runs(invocation.project, request);
  if (!runs) {
    return report_error(runs.error());
  }
  if (arguments.json) {
    print_json({{"runs", runs_json(*runs)}});
  } else if (runs->empty()) {
    print_note("No run is stored yet.\n");
  } else {
    print_data(runs_table(*runs));
  }
  return ExitCode::ok;
}

}  // namespace proctor
