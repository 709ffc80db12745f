#include "cli/command_line.hpp"

#include <functional>
#include <memory>

#include "cli/bisect/bisect_command.hpp"
#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"
#include "cli/completion.hpp"
#include "cli/inspect/commands.hpp"
#include "cli/runs/commands.hpp"
#include "cli/waive/commands.hpp"

namespace proctor {
namespace {

enum class ProjectUse { required, optional };

// The options in `syntax` write into an arguments struct, which `run` owns and reads.
struct Subcommand {
  CommandSyntax syntax;
  std::function<ExitCode(const Invocation&)> run;
  ProjectUse project;
};

template <typename Arguments>
Subcommand subcommand(ExitCode (*run)(const Arguments&, const Invocation&),
                      ProjectUse project = ProjectUse::required) {
  const auto arguments = std::make_shared<Arguments>();
  return {syntax_of(*arguments),
          [run, arguments](const Invocation& invocation) { return run(*arguments, invocation); }, project};
}

// Lists the commands in the order of the help. `manual` and `help` read `syntax` when they run, by which time
// the caller has added these commands to it.
std::vector<Subcommand> all_subcommands(const ProgramSyntax& syntax) {
  const auto help = std::make_shared<HelpArguments>();
  return {
      subcommand(plan_command),
      subcommand(run_command),
      subcommand(list_command),
      subcommand(stages_command),
      subcommand(facts_command, ProjectUse::optional),
      subcommand(runs_command),
      subcommand(show_command, ProjectUse::optional),
      subcommand(history_command),
      subcommand(flaky_command),
      subcommand(bisect_command),
      subcommand(durations_command),
      subcommand(prune_command),
      subcommand(why_command),
      subcommand(affected_command),
      subcommand(check_command),
      subcommand(waive_add_command),
      subcommand(waive_edit_command),
      subcommand(waive_remove_command),
      subcommand(waive_list_command),
      subcommand(waive_diff_command),
      subcommand(waive_merge_command, ProjectUse::optional),
      subcommand(waive_verify_command),
      subcommand(waive_audit_command),
      subcommand(init_command, ProjectUse::optional),
      subcommand(import_command, ProjectUse::optional),
      subcommand(serve_command, ProjectUse::optional),
      {manual_syntax(), [&syntax](const Invocation&) { return manual_command(syntax); },
       ProjectUse::optional},
      subcommand(completion_command, ProjectUse::optional),
      {syntax_of(*help), [&syntax, help](const Invocation&) { return help_command(*help, syntax); },
       ProjectUse::optional},
  };
}

}  // namespace

ExitCode run_command_line(const std::string& program, const std::string& version,
                          const std::vector<std::string>& arguments) {
  Invocation invocation{program};
  ProgramSyntax syntax{.program = program_syntax(invocation.directory), .version = version};
  const std::vector<Subcommand> commands = all_subcommands(syntax);
  for (const Subcommand& command : commands) {
    syntax.commands.push_back(command.syntax);
  }
  if (!arguments.empty() && arguments.front() == k_complete_argument) {
    print_data(complete(syntax, {arguments.begin() + 1, arguments.end()}));
    return ExitCode::ok;
  }
  Diagnostics diagnostics;
  const ParsedCommand parsed =
      parse_command(syntax.program, syntax.commands, syntax.version, arguments, diagnostics);
  if (!parsed.command) {
    print_data(parsed.text);
    print_diagnostics(diagnostics);
    return diagnostics.has_errors() ? exit_code(UseCaseError::Kind::rejected) : ExitCode::ok;
  }
  const Subcommand& command = commands.at(*parsed.command);
  const auto project = find_project(invocation.directory);
  if (!project && command.project == ProjectUse::required) {
    return report_usage_error(project.error().message);
  }
  invocation.project = project.value_or(Project{});
  const ExitCode code = command.run(invocation);
  return code == ExitCode::ok && data_was_lost() ? ExitCode::incomplete : code;
}

}  // namespace proctor
