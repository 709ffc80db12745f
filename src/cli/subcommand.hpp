#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/project.hpp"
#include "options/option.hpp"
#include "record/outcome.hpp"

namespace proctor {

// How proctor was started.
struct Invocation {
  std::string program;
  std::optional<std::string> directory;  // -C
  Project project;

  // The words that start it again for this project.
  std::vector<std::string> words() const;
};

// Its options write into the object, which `run` then reads.
class Subcommand {
 public:
  virtual ~Subcommand() = default;
  virtual CommandSyntax syntax() = 0;
  virtual bool needs_project() const { return true; }
  virtual ExitCode run(const Invocation& invocation) = 0;
};

std::unique_ptr<Subcommand> make_plan_command();
std::unique_ptr<Subcommand> make_run_command();
std::unique_ptr<Subcommand> make_list_command();
std::unique_ptr<Subcommand> make_stages_command();
std::unique_ptr<Subcommand> make_facts_command();
std::unique_ptr<Subcommand> make_runs_command();
std::unique_ptr<Subcommand> make_show_command();
std::unique_ptr<Subcommand> make_history_command();
std::unique_ptr<Subcommand> make_flaky_command();
std::unique_ptr<Subcommand> make_durations_command();
std::unique_ptr<Subcommand> make_prune_command();
std::unique_ptr<Subcommand> make_why_command();
std::unique_ptr<Subcommand> make_check_command();
std::unique_ptr<Subcommand> make_waive_add_command();
std::unique_ptr<Subcommand> make_waive_remove_command();
std::unique_ptr<Subcommand> make_waive_list_command();
std::unique_ptr<Subcommand> make_waive_diff_command();
std::unique_ptr<Subcommand> make_waive_merge_command();
std::unique_ptr<Subcommand> make_waive_verify_command();
std::unique_ptr<Subcommand> make_waive_audit_command();
std::unique_ptr<Subcommand> make_init_command();
std::unique_ptr<Subcommand> make_import_command();
std::unique_ptr<Subcommand> make_serve_command();
// `syntax` is read when the command runs, by which time it holds this one too.
std::unique_ptr<Subcommand> make_manual_command(const ProgramSyntax& syntax);
std::unique_ptr<Subcommand> make_completion_command();

Option json_option(bool& target);

// Data goes to standard output, all else to standard error.
void print_data(std::string_view text);
void print_note(std::string_view text);
void print_warning(const std::string& message);
ExitCode print_error(const std::string& message, ExitCode code = ExitCode::bad_input);
// False when there are errors among them.
bool print_diagnostics(const Diagnostics& diagnostics);
// Whether some data could not be written, as to a full disk.
bool data_was_lost();

}  // namespace proctor
