#include <fmt/core.h>

#include <algorithm>

#include "app/create_project.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"

namespace proctor {
namespace {

Json created_json(const CreatedProject& created, bool dry_run, const Diagnostics& diagnostics) {
  const Scaffold& scaffold = created.scaffold;
  Json files = Json::array();
  for (const auto& [name, content] : scaffold.files) {
    files.push_back({{"path", name}, {"text", content}});
  }
  Json warnings = Json::array();
  for (const Diagnostic& warning : diagnostics.all()) {
    warnings.push_back(
        {{"file", warning.where.file}, {"line", warning.where.line}, {"message", warning.message}});
  }
  Json json{{"root", scaffold.root}, {"dry_run", dry_run}, {"files", files}, {"warnings", warnings}};
  if (created.differences) {
    json["removed"] = scaffold.removed;
    json["differences"] = Json::array();
    for (const ImportDifference& difference : *created.differences) {
      json["differences"].push_back({{"file", difference.where.file},
                                     {"line", difference.where.line},
                                     {"message", difference.message},
                                     {"kept", difference.kept}});
    }
  }
  return json;
}

std::string difference_lines(const std::vector<ImportDifference>& differences, bool with_kept) {
  std::string text;
  for (const ImportDifference& difference : differences) {
    if (with_kept || !difference.kept) {
      text += output_line(fmt::format("{}: {}", to_string(difference.where), difference.message));
    }
  }
  return text;
}

std::string drift_text(const std::vector<ImportDifference>& differences) {
  if (differences.empty()) {
    return "The project agrees with the pipeline.\n";
  }
  const bool has_edits = std::ranges::any_of(differences, &ImportDifference::kept);
  return fmt::format(
      "{}Found {}. Import again{}.\n", difference_lines(differences, true),
      counted(differences.size(), "difference"),
      has_edits ? ", with --force if the pipeline is to win over your edits" : " to update the project");
}

std::string updated_text(const Scaffold& scaffold, const std::vector<ImportDifference>& differences,
                         bool dry_run) {
  if (scaffold.files.empty() && scaffold.removed.empty()) {
    return output_line(fmt::format("Nothing to update in {}.", scaffold.root));
  }
  std::string text = difference_lines(differences, false) +
                     output_line(fmt::format("{} {}, for {}:", dry_run ? "Would update" : "Updated",
                                             scaffold.root, scaffold.summary));
  for (const auto& [name, content] : scaffold.files) {
    text += output_line("  " + name);
  }
  for (const std::string& name : scaffold.removed) {
    text += output_line("  " + name + " (deleted)");
  }
  return text;
}

std::string created_text(const CreatedProject& created, bool dry_run, const std::string& program) {
  const Scaffold& scaffold = created.scaffold;
  if (created.differences) {
    return updated_text(scaffold, *created.differences, dry_run);
  }
  std::string text = output_line(fmt::format(
      "{} a project with {}, in {}:", dry_run ? "Would write" : "Wrote", scaffold.summary, scaffold.root));
  for (const auto& [name, content] : scaffold.files) {
    text += output_line("  " + name);
  }
  const Invocation there{program, created.in_working_directory ? std::nullopt : std::optional(scaffold.root)};
  return dry_run ? text : text + output_line("Next: " + there.shell_command({"run"}));
}

template <typename Request>
ExitCode create_and_print(const Request& request, bool json, const Invocation& invocation, bool check) {
  Diagnostics diagnostics;
  const auto created = create_project(request, diagnostics);
  print_diagnostics(diagnostics);
  if (!created) {
    return report_error(created.error());
  }
  const auto differences = created->differences.value_or(std::vector<ImportDifference>{});
  if (json) {
    print_json(created_json(*created, request.write.dry_run || check, diagnostics));
  } else {
    print_data(check ? drift_text(differences)
                     : created_text(*created, request.write.dry_run, invocation.program));
  }
  return check && !differences.empty() ? ExitCode::failed : ExitCode::ok;
}

}  // namespace

ExitCode init_command(const InitArguments& arguments, const Invocation& invocation) {
  InitProjectRequest request = arguments.request;
  if (!request.root) {
    request.root = invocation.directory;
  }
  return create_and_print(request, arguments.json, invocation, false);
}

ExitCode import_command(const ImportArguments& arguments, const Invocation& invocation) {
  ImportProjectRequest request = arguments.request;
  request.root = invocation.directory;
  return create_and_print(request, arguments.json, invocation, request.check);
}

}  // namespace proctor
