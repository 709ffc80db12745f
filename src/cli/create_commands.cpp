#include <fmt/core.h>

#include "app/create_project.hpp"
#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"

namespace proctor {
namespace {

Json created_json(const Scaffold& scaffold, bool dry_run, const Diagnostics& diagnostics) {
  Json files = Json::array();
  for (const auto& [name, content] : scaffold.files) {
    files.push_back({{"path", name}, {"text", content}});
  }
  Json warnings = Json::array();
  for (const Diagnostic& warning : diagnostics.all()) {
    warnings.push_back(
        {{"file", warning.where.file}, {"line", warning.where.line}, {"message", warning.message}});
  }
  return {{"root", scaffold.root}, {"dry_run", dry_run}, {"files", files}, {"warnings", warnings}};
}

std::string created_text(const CreatedProject& created, bool dry_run, const std::string& program,
                         const std::string& next_command) {
  const Scaffold& scaffold = created.scaffold;
  std::string text = output_line(fmt::format(
      "{} a project with {}, in {}:", dry_run ? "Would write" : "Wrote", scaffold.summary, scaffold.root));
  for (const auto& [name, content] : scaffold.files) {
    text += output_line("  " + name);
  }
  const Invocation there{program, created.in_working_directory ? std::nullopt : std::optional(scaffold.root)};
  return dry_run ? text : text + output_line("Next: " + there.shell_command({next_command}));
}

// `next_command` is the command that the user is told to try in the new project.
template <typename Request>
ExitCode create_and_print(const Request& request, bool json, const Invocation& invocation,
                          const std::string& next_command) {
  Diagnostics diagnostics;
  const auto created = create_project(request, diagnostics);
  print_diagnostics(diagnostics);
  if (!created) {
    return report_error(created.error());
  }
  if (json) {
    print_json(created_json(created->scaffold, request.write.dry_run, diagnostics));
  } else {
    print_data(created_text(*created, request.write.dry_run, invocation.program, next_command));
  }
  return ExitCode::ok;
}

}  // namespace

ExitCode init_command(const InitArguments& arguments, const Invocation& invocation) {
  InitProjectRequest request = arguments.request;
  if (!request.root) {
    request.root = invocation.directory;
  }
  return create_and_print(request, arguments.json, invocation, "run");
}

ExitCode import_command(const ImportArguments& arguments, const Invocation& invocation) {
  ImportProjectRequest request = arguments.request;
  request.root = invocation.directory;
  return create_and_print(request, arguments.json, invocation, "check");
}

}  // namespace proctor
