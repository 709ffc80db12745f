#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/output.hpp"
#include "options/examples.hpp"

namespace proctor {
namespace {

// These two texts are the parts of the page that cannot be made from the commands' definitions.
constexpr std::string_view k_manual_description = R"roff(.SH DESCRIPTION
Proctor reads a project's test lists, stage files and waive file, packs pytest, Catch2, GoogleTest and plain
commands onto the GPUs of one machine or a Slurm cluster, and reports the results.
A missing result is never a pass.
.PP
Data goes to standard output, progress and diagnostics to standard error.
In a pattern, * stands for any text and nothing else is special.
)roff";

constexpr std::string_view k_manual_ending = R"roff(.SH EXIT STATUS
.TP
.B 0
Everything selected passed, or the check is clean.
.TP
.B 1
A test failed, a check found an error, or a merge conflicted.
.TP
.B 2
Bad usage or unreadable input; nothing was started or changed.
.TP
.B 3
Incomplete: hardware missing, an infrastructure fault, cancelled, or a report not delivered.
.TP
.B 4
The selection is empty.
.SH ENVIRONMENT
.TP
.B PROCTOR_STATE
The store's folder, in place of .proctor in the project.
.TP
.B PROCTOR_WEBHOOK_SECRET
The key that signs a webhook's deliveries.
.TP
.B PROCTOR_FORGE_TOKEN, PROCTOR_FORGE_SECRET
For serve: the access token of the bot's account, and the secret of the forge's webhook.
.TP
.B PROCTOR_FORGE_APP_KEY
For serve: the private key of a GitHub App, in place of the access token.
.TP
.B PROCTOR_PAGES_PASSWORD
For serve: the password of its private pages.
.TP
.B PROCTOR_GPU_LOCKS
The folder of GPU locks, in place of /tmp/proctor\-gpu\-locks.
.TP
.B CUDA_VISIBLE_DEVICES
The only GPUs that Proctor counts and hands out.
.TP
.B NO_COLOR
No colour.
.SH FILES
.TP
.I proctor.yml
Marks a project's root, and is looked for from the working directory upwards.
.SH SEE ALSO
The full manual is in share/doc/proctor under the installation's prefix, which is /usr for the package.
)roff";

// Without these escapes, troff would typeset hyphens and quotes as characters that a shell does not accept.
std::string roff_text(const std::string& text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string roff_bold(const std::string& text) {
  return "\\fB" + roff_text(text) + "\\fR";
}

std::string roff_italic(const std::string& text) {
  return "\\fI" + roff_text(text) + "\\fR";
}

std::string roff_options(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    const std::string term = !option.names.starts_with('-')
                                 ? roff_italic(option.names)
                                 : roff_bold(replace_all(option.names, ",", ", ")) +
                                       (option.value.empty() ? "" : " " + roff_italic(option.value));
    text += fmt::format(".TP\n{}\n{}\n", term, roff_text(option.help));
  }
  return text;
}

std::string roff_examples(const std::string& program, const CommandSyntax& command) {
  std::string text = ".PP\n.nf\n";
  for (const auto& [arguments, purpose] : examples_of(command.name)) {
    text += roff_text(fmt::format("# {}", purpose)) + "\n" +
            roff_bold(fmt::format("{} {}", program, arguments)) + "\n";
  }
  return text + ".fi\n";
}

std::string roff_command(const std::string& program, const CommandSyntax& command) {
  std::string usage = program + " " + command.name;
  for (const Option& option : command.options) {
    if (!option.names.starts_with('-')) {
      usage += option.value.starts_with('[') ? " [" + option.names + "]" : " " + option.names;
    }
  }
  return fmt::format(".SS {}\n{}.\n{}", roff_text(usage), roff_text(command.summary),
                     roff_options(command.options));
}

std::string manual_page(const ProgramSyntax& syntax) {
  const CommandSyntax& program = syntax.program;
  std::string text = fmt::format(
      ".TH PROCTOR 1 \"\" \"{}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{} {} "
      "[{}]\n",
      syntax.version, program.name, program.summary, roff_bold(program.name), roff_italic("COMMAND"),
      roff_italic("OPTIONS"));
  text += k_manual_description;
  text += ".SH OPTIONS\n" + roff_options(program.options) +
          roff_options({{"-h,--help", "", "Print the help, also of one command"},
                        {"--version", "", "Print the version"}});
  text += ".SH COMMANDS\n";
  for (const CommandSyntax& command : syntax.commands) {
    text += roff_command(program.name, command) + roff_examples(program.name, command);
  }
  return text += k_manual_ending;
}

}  // namespace

ExitCode manual_command(const ProgramSyntax& syntax) {
  print_data(manual_page(syntax));
  return ExitCode::ok;
}

}  // namespace proctor
