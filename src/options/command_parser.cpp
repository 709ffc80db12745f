#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "options/examples.hpp"
#include "options/option.hpp"

namespace proctor {
namespace {

struct BoundOption {
  const Option* option;
  CLI::Option* parsed;
};

class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(32); }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() || option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }
};

void bind(CLI::App& app, const std::vector<Option>& options, std::vector<BoundOption>& bound) {
  for (const Option& option : options) {
    CLI::Option* parsed = nullptr;
    if (option.value.empty()) {
      parsed = app.add_flag(option.names, option.help)->disable_flag_override();
    } else {
      const bool optional = option.value.starts_with('[');
      parsed = app.add_option(option.names, CLI::callback_t(), option.help)->type_name(option.value);
      if (option.names.starts_with('-')) {
        parsed->expected(optional ? 0 : 1, 1)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
      } else {
        parsed->required(!optional);
        if (contains(option.value, "...")) {
          parsed->expected(1, -1)->allow_extra_args()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
        }
      }
    }
    bound.push_back({&option, parsed});
  }
}

std::vector<std::string> subcommand_names(CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands([](CLI::App*) { return true; })) {
    names.push_back(command->get_name());
  }
  return names;
}

void report_unknown_words(CLI::App& app, const std::string& path, Diagnostics& diagnostics) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      flags.push_back("--" + name);
    }
  }
  // The word after an unknown option may be that option's value, so it is not reported.
  bool after_unknown_option = false;
  for (const std::string& word : app.remaining()) {
    if (word.starts_with('-') && word != "--") {
      const std::string name = word.substr(0, word.find('='));
      const std::string hint = did_you_mean(nearest_names(name, flags));
      diagnostics.error({}, fmt::format("unknown option '{}'{}", name,
                                        hint.empty() ? "; see '" + path + " --help'" : hint));
    } else if (!after_unknown_option && !subcommand_names(app).empty()) {
      diagnostics.error({},
                        fmt::format("unknown command '{}'{}", word, suggestion(word, subcommand_names(app))));
      return;
    } else if (!after_unknown_option) {
      diagnostics.error(
          {},
          fmt::format("unexpected argument '{}'; quote a value that holds spaces or *, and see '{} --help'",
                      word, path));
    }
    after_unknown_option = word.starts_with('-');
  }
}

// Splits `--flag=` into the flag and an empty value. Otherwise CLI11 would use the next argument as the
// value.
std::vector<std::string> split_empty_values(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& word : arguments) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.insert(words.end(), {word.substr(0, word.size() - 1), ""});
    } else {
      words.push_back(word);
    }
  }
  return words;
}

// If the command takes words after `--`, this gives them to it and removes them. For other commands, `--`
// only ends the options.
void take_trailing_words(const CommandSyntax& program, const std::vector<CommandSyntax>& commands,
                         std::vector<std::string>& arguments, Diagnostics& diagnostics) {
  const auto dashes = std::ranges::find(arguments, "--");
  auto name = arguments.begin();
  while (name < dashes && name->starts_with('-')) {
    const bool has_value = std::ranges::find(program.options, *name, &Option::names) != program.options.end();
    name += has_value && name + 1 < dashes ? 2 : 1;
  }
  const auto command =
      name < dashes ? std::ranges::find(commands, *name, &CommandSyntax::name) : commands.end();
  if (command == commands.end() || !command->trailing || dashes == arguments.end()) {
    return;
  }
  for (auto word = dashes + 1; word != arguments.end(); ++word) {
    if (const auto taken = command->trailing->take(*word); !taken) {
      diagnostics.error({}, "-- " + taken.error().message);
    }
  }
  arguments.erase(dashes, arguments.end());
}

}  // namespace

ParsedCommand parse_command(const CommandSyntax& program, const std::vector<CommandSyntax>& commands,
                            const std::string& version, std::vector<std::string> arguments,
                            Diagnostics& diagnostics) {
  CLI::App app(program.summary, program.name);
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras()->require_subcommand(0, 1)->set_version_flag("--version", version);
  app.footer(examples_text(""));
  std::vector<BoundOption> bound;
  bind(app, program.options, bound);
  std::vector<CLI::App*> leaves;
  for (const CommandSyntax& command : commands) {
    CLI::App* leaf = &app;
    std::string name;
    for (const std::string_view word : split(command.name, ' ')) {
      const auto existing = leaf->get_subcommands([&](CLI::App* known) { return known->get_name() == word; });
      const auto& summary =
          leaf == &app && !command.group_summary.empty() ? command.group_summary : command.summary;
      leaf = existing.empty() ? leaf->add_subcommand(std::string(word), summary) : existing.front();
      name.append(name.empty() ? "" : " ").append(word);
      leaf->footer(examples_text(name));
    }
    bind(*leaf, command.options, bound);
    bind(*leaf, program.options, bound);
    if (const auto& trailing = command.trailing) {
      leaf->footer(fmt::format("  {:<30}{}\n\n{}", trailing->names + " " + trailing->value, trailing->help,
                               examples_text(name)));
    }
    leaves.push_back(leaf);
  }
  take_trailing_words(program, commands, arguments, diagnostics);
  arguments = split_empty_values(arguments);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion&) {
    return {.text = version + "\n"};
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    diagnostics.error({}, error.what());
    return {};
  }
  for (const auto& [option, parsed] : bound) {
    for (const std::string& value : parsed->results()) {
      if (const auto taken = option->take(value); !taken) {
        diagnostics.error({}, fmt::format("{} {}", parsed->get_name(), taken.error().message));
      }
    }
  }
  CLI::App* chosen = &app;
  std::string path = program.name;
  for (report_unknown_words(app, path, diagnostics); !chosen->get_subcommands().empty();
       report_unknown_words(*chosen, path, diagnostics)) {
    chosen = chosen->get_subcommands().front();
    path += " " + chosen->get_name();
  }
  const auto leaf = std::ranges::find(leaves, chosen);
  if (leaf == leaves.end() && !diagnostics.has_errors()) {
    diagnostics.error({}, fmt::format("'{}' needs a command: {}; see '{} --help'", path,
                                      join(subcommand_names(*chosen), ", "), path));
  }
  return diagnostics.has_errors() ? ParsedCommand{}
                                  : ParsedCommand{static_cast<size_t>(leaf - leaves.begin())};
}

}  // namespace proctor
