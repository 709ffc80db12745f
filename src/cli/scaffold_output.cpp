#include "cli/scaffold_output.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "cli/waiver_output.hpp"

namespace proctor {

void ScaffoldOutput::add_options(std::vector<Option>& options) {
  options.insert(options.end(), {switch_option("--force", "Replace files that are in the way", m_force),
                                 dry_run_option(m_dry_run), json_option(m_json)});
}

ExitCode ScaffoldOutput::deliver(const Scaffold& scaffold, Diagnostics& diagnostics,
                                 const Invocation& invocation, const std::string& next) const {
  if (!diagnostics.has_errors()) {
    check_scaffold(scaffold, m_force, diagnostics);
  }
  if (!diagnostics.has_errors() && !m_dry_run) {
    write_scaffold(scaffold, diagnostics);
  }
  if (!print_diagnostics(diagnostics)) {
    return ExitCode::bad_input;
  }
  std::string text = output_line(fmt::format(
      "{} a project with {}, in {}:", m_dry_run ? "Would write" : "Wrote", scaffold.summary, scaffold.root));
  Json files = Json::array();
  for (const auto& [name, content] : scaffold.files) {
    text += output_line("  " + name);
    files.push_back({{"path", name}, {"text", content}});
  }
  Json warnings = Json::array();
  for (const Diagnostic& warning : diagnostics.all()) {
    warnings.push_back(
        {{"file", warning.where.file}, {"line", warning.where.line}, {"message", warning.message}});
  }
  if (m_json) {
    print_json({{"root", scaffold.root}, {"dry_run", m_dry_run}, {"files", files}, {"warnings", warnings}});
    return ExitCode::ok;
  }
  const Invocation there{invocation.program,
                         scaffold.root == real_folder(".") ? std::nullopt : std::optional(scaffold.root)};
  print_data(text + (m_dry_run ? "" : output_line("Next: " + proctor_command(there, {next}))));
  return ExitCode::ok;
}

std::string real_folder(const std::string& path) {
  std::error_code error;
  std::string real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error).string();
  if (real.size() > 1 && real.ends_with('/')) {
    real.pop_back();
  }
  return error ? path : real;
}

}  // namespace proctor
