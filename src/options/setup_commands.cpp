#include "options/setup_commands.hpp"

namespace proctor {
namespace {

std::vector<Option> write_options(WriteOptions& write, bool& json) {
  return {switch_option("--force", "Replace files that are in the way", write.force),
          dry_run_option(write.dry_run), json_option(json)};
}

}  // namespace

CommandSyntax syntax_of(InitArguments& arguments) {
  InitProjectRequest& request = arguments.request;
  const std::vector<Option> own{
      text_option("DIR", "[DIR]", "The project's root (default: this folder)", request.root),
      text_option("--ctest", "BUILD", "List the tests of this CMake build folder", request.ctest),
      text_option("--pytest", "DIR", "List the tests that pytest collects in this folder", request.pytest),
      text_option("--gpu", "TYPE",
                  "What the tests run on: 'all' GPUs (the default), 'any' one, a type, or 'none'",
                  request.gpu)};
  return {"init", "Start a project, from a CTest or pytest suite if there is one",
          join_options({own, write_options(request.write, arguments.json)})};
}

CommandSyntax syntax_of(ImportArguments& arguments) {
  ImportProjectRequest& request = arguments.request;
  const std::vector<Option> own{
      text_option("DIR", "DIR", "The checkout, which gets the new files unless -C names another folder",
                  request.checkout),
      switch_option("--check", "Write nothing, and fail if the project and the pipeline differ",
                    request.check)};
  return {"import", "Write or update a project from a TensorRT-LLM checkout's Jenkins pipeline",
          join_options({own, write_options(request.write, arguments.json)})};
}

CommandSyntax syntax_of(ServeArguments& arguments) {
  return {"serve",
          "Answer /bot commands on pull requests",
          {text_option("--config", "FILE", "The operator's file", arguments.config),
           switch_option("--check", "Try the file, the forge, git and the tests' confinement, then exit",
                         arguments.check),
           text_option("--enter", "RUN", "Open a confined shell in the workspace that a --debug run has kept",
                       arguments.enter),
           text_option("--backup", "DIR", "Copy the state to this new folder, also while the server runs",
                       arguments.backup)}};
}

CommandSyntax syntax_of(HelpArguments& arguments) {
  return {"help",
          "Show a command's flags and examples",
          {list_option("COMMAND", "[COMMAND...]", "For example 'run' or 'waive add'", arguments.command)}};
}

CommandSyntax manual_syntax() {
  return {"manual", "Print the manual page, for 'man -l -'", {}};
}

CommandSyntax syntax_of(CompletionArguments& arguments) {
  return {"completion",
          "Print the script that makes a shell complete commands, options, stages and tests",
          {text_option("SHELL", "bash|zsh|fish", "bash, zsh or fish", arguments.shell)}};
}

}  // namespace proctor
