#pragma once

// The commands that set up a project, the server or a shell.

#include <optional>
#include <string>
#include <vector>

#include "options/shared_options.hpp"

namespace proctor {

// How `init` and `import` write a new project's files.
struct WriteOptions {
  bool force = false;
  bool dry_run = false;
};

struct InitProjectRequest {
  std::optional<std::string> root;  // by default the working directory
  std::optional<std::string> ctest;
  std::optional<std::string> pytest;
  std::optional<std::string> gpu;
  WriteOptions write;
};

struct InitArguments {
  InitProjectRequest request;
  bool json = false;
};

struct ImportProjectRequest {
  std::optional<std::string> checkout;  // required
  std::optional<std::string> root;      // by default the checkout
  WriteOptions write;
  bool check = false;
};

struct ImportArguments {
  ImportProjectRequest request;
  bool json = false;
};

struct ServeArguments {
  std::optional<std::string> config;
  bool check = false;
  std::optional<std::string> enter;
  std::optional<std::string> backup;
};

struct CompletionArguments {
  std::optional<std::string> shell;  // required
};

struct HelpArguments {
  std::vector<std::string> command;  // its words
};

CommandSyntax syntax_of(InitArguments& arguments);
CommandSyntax syntax_of(ImportArguments& arguments);
CommandSyntax syntax_of(ServeArguments& arguments);
CommandSyntax syntax_of(CompletionArguments& arguments);
CommandSyntax syntax_of(HelpArguments& arguments);
CommandSyntax manual_syntax();

}  // namespace proctor
