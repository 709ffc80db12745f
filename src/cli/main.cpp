#include <fcntl.h>

#include <array>
#include <csignal>
#include <exception>

#include "app/internal_programs.hpp"
#include "cli/completion.hpp"
#include "cli/subcommand.hpp"
#include "server/workers/run_process.hpp"

namespace proctor {
namespace {

// A closed standard stream would hand its number to a log or the store, and an ignored SIGCHLD would lose
// every exit status.
void normalise_inheritance() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
  std::signal(SIGCHLD, SIG_DFL);
}

ExitCode run_command_line(const std::string& program, const std::vector<std::string>& arguments) {
  Invocation invocation{program};
  ProgramSyntax syntax{
      .program = {"proctor",
                  "Decides which tests run on which GPUs, runs them, and says what happened.",
                  {text_option("-C", "DIR", "Use the project in DIR", invocation.directory)}},
      .version = "proctor " PROCTOR_VERSION};
  const std::array commands{
      make_plan_command(),         make_run_command(),         make_list_command(),
      make_stages_command(),       make_facts_command(),       make_runs_command(),
      make_show_command(),         make_history_command(),     make_flaky_command(),
      make_durations_command(),    make_prune_command(),       make_why_command(),
      make_check_command(),        make_waive_add_command(),   make_waive_remove_command(),
      make_waive_list_command(),   make_waive_diff_command(),  make_waive_merge_command(),
      make_waive_verify_command(), make_waive_audit_command(), make_init_command(),
      make_import_command(),       make_serve_command(),       make_manual_command(syntax),
      make_completion_command()};
  for (const auto& command : commands) {
    syntax.commands.push_back(command->syntax());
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
    return print_diagnostics(diagnostics) ? ExitCode::ok : ExitCode::bad_input;
  }
  Subcommand& command = *commands.at(*parsed.command);
  auto project = find_project(invocation.directory);
  if (!project && command.needs_project()) {
    return print_error(project.error().message);
  }
  invocation.project = project.value_or(Project{});
  const ExitCode code = command.run(invocation);
  return code == ExitCode::ok && data_was_lost() ? ExitCode::incomplete : code;
}

}  // namespace
}  // namespace proctor

int main(int argc, char** argv) {
  using namespace proctor;
  try {
    normalise_inheritance();
    const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
    if (const auto code = run_internal_program(arguments)) {
      return *code;
    }
    if (const auto code = run_as_bot_process(arguments)) {
      return *code;
    }
    return static_cast<int>(run_command_line(argc > 0 ? argv[0] : "proctor", arguments));
  } catch (const std::exception& error) {
    return static_cast<int>(
        print_error(std::string("internal fault: ") + error.what(), ExitCode::incomplete));
  }
}
