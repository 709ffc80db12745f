#include "cli/completion.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "app/project.hpp"
#include "app/test_completion.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Maps each word that could be completed to its description.
using Offers = std::map<std::string, std::string>;

bool is_positional(const Option& option) {
  return !option.names.starts_with('-');
}

// Parses the words before the one being typed, to find the command and the option that awaits a value.
class TypedLine {
 public:
  TypedLine(const ProgramSyntax& syntax, const std::vector<std::string>& words) : m_syntax(syntax) {
    std::ranges::for_each(words, [&](const std::string& word) { read(word); });
  }

  void read(const std::string& word) {
    const Option* awaiting = std::exchange(m_awaiting, nullptr);
    if (awaiting != nullptr && !(awaiting->value.starts_with('[') && word.starts_with('-'))) {
      if (awaiting->names == "-C") {
        m_directory = word;
      }
    } else if (word.starts_with('-')) {
      const Option* option = find_option(word);
      m_awaiting = option != nullptr && !option->value.empty() ? option : nullptr;
    } else if (m_command != nullptr) {
      ++m_arguments;
    } else {
      const auto found = std::ranges::find(m_syntax.commands, m_group + word, &CommandSyntax::name);
      m_command = found == m_syntax.commands.end() ? nullptr : &*found;
      m_group += word + " ";
    }
  }

  bool has_command() const { return m_command != nullptr; }
  const std::optional<std::string>& directory() const { return m_directory; }

  // Returns the option or positional argument that would take `word` as its value.
  const Option* option_taking(const std::string& word) const {
    if (word.starts_with('-')) {
      return m_awaiting != nullptr && !m_awaiting->value.starts_with('[') ? m_awaiting : nullptr;
    }
    if (m_awaiting != nullptr) {
      return m_awaiting;
    }
    auto arguments = options();
    std::erase_if(arguments, [](const Option* option) { return !is_positional(*option); });
    if (m_arguments < arguments.size()) {
      return arguments[m_arguments];
    }
    return !arguments.empty() && contains(arguments.back()->value, "...") ? arguments.back() : nullptr;
  }

  Offers flags() const {
    Offers offers{{"--help", "Print the help"}};
    if (m_group.empty()) {
      offers["--version"] = "Print the version";
    }
    for (const Option* option : options()) {
      for (const std::string_view name : split(option->names, ',')) {
        if (!is_positional(*option)) {
          offers.emplace(name, option->help);
        }
      }
    }
    return offers;
  }

  Offers commands() const {
    Offers offers;
    for (const CommandSyntax& command : m_syntax.commands) {
      if (command.name.starts_with(m_group)) {
        const bool opens_group = m_group.empty() && !command.group_summary.empty();
        offers.emplace(split(std::string_view(command.name).substr(m_group.size()), ' ').front(),
                       opens_group ? command.group_summary : command.summary);
      }
    }
    return offers;
  }

 private:
  std::vector<const Option*> options() const {
    std::vector<const Option*> all;
    for (const CommandSyntax* command : {m_command, &m_syntax.program}) {
      for (size_t i = 0; command != nullptr && i < command->options.size(); ++i) {
        all.push_back(&command->options[i]);
      }
    }
    return all;
  }

  const Option* find_option(std::string_view name) const {
    for (const Option* option : options()) {
      if (std::ranges::count(split(option->names, ','), name) > 0) {
        return option;
      }
    }
    return nullptr;
  }

  const ProgramSyntax& m_syntax;
  const CommandSyntax* m_command = nullptr;
  std::string m_group;  // the command's words so far, each with a space after it
  size_t m_arguments = 0;
  const Option* m_awaiting = nullptr;
  std::optional<std::string> m_directory;
};

// A name that the answer's lines cannot carry is left out, since its printable form would match nothing.
Offers tests_in_project(const std::optional<std::string>& directory) {
  Offers offers;
  if (const auto project = find_project(directory)) {
    for (const std::string& name : known_test_names(*project)) {
      if (printable_line(name) == name) {
        offers[name];
      }
    }
  }
  return offers;
}

// Offers whatever could be read. Errors in the project's files are left for `check` to report.
Offers names_in_project(const std::optional<std::string>& directory, const std::string& kind) {
  const auto project = find_project(directory);
  Diagnostics ignored;
  const Catalog catalog = project ? load_catalog(*project, ignored) : Catalog{};
  Offers offers;
  if (kind == "CONTEXT") {
    std::ranges::for_each(catalog.list_names(), [&](const std::string& name) { offers[name]; });
    return offers;
  }
  for (const Stage& stage : catalog.stages) {
    const StageDefinition& definition = catalog.definition_of(stage);
    if (kind == "STAGES") {
      offers[definition.name];
    }
    if (kind == "STAGES" || kind == "STAGE" || kind == "SCOPE") {
      offers[stage.name];
    }
    if ((kind == "TYPES" || kind == "SCOPE") && definition.gpu != k_any_gpu && !definition.takes_all_gpus()) {
      offers[definition.gpu];
    }
    if (kind == "BACKENDS" && !definition.backend.empty()) {
      offers[definition.backend];
    }
  }
  return offers;
}

// `kept` is the start of `typed` that stays in front of each offer, such as "--stage-list=".
std::string offer_lines(const Offers& offers, const std::string& typed, const std::string& kept = "") {
  std::string text = "words\n";
  for (const auto& [word, description] : offers) {
    if ((kept + word).starts_with(typed)) {
      text += printable_line(kept + word) + "\t" + printable_line(description) + "\n";
    }
  }
  return text;
}

std::string complete_value(const Option& option, const TypedLine& line, const std::string& typed,
                           std::string kept) {
  static const std::set<std::string> k_project_kinds{"STAGES",   "STAGE", "TYPES",
                                                     "BACKENDS", "SCOPE", "CONTEXT"};
  const std::string kind =
      option.names == "--context" ? "CONTEXT" : replace_all(replace_all(option.value, "[", ""), "]", "");
  if (kind == "FILE" || kind == "PATH" || kind == "PATH...") {
    return "files\n";
  }
  if (kind == "DIR" || kind == "BUILD") {
    return "folders\n";
  }
  Offers offers;
  if (kind == "RUN|FILE..." && !std::string_view("last").starts_with(typed)) {
    return "files\n";
  }
  if (kind == "FORMAT") {
    std::ranges::for_each(webhook_format_names(), [&](const std::string& name) { offers[name]; });
  } else if (kind.starts_with("TEST")) {
    offers = tests_in_project(line.directory());
    // A test may also be named by its path, which the shell knows better.
    const auto fits = [&](const auto& offer) { return (kept + offer.first).starts_with(typed); };
    if (typed.size() > kept.size() && !contains(typed, "::") && std::ranges::none_of(offers, fits)) {
      return "files\n";
    }
  } else if (kind == "RUN" || kind == "RUN|FILE...") {
    offers["last"] = "The newest run";
  } else if (contains(kind, "|")) {
    std::ranges::for_each(split(kind, '|'), [&](std::string_view choice) { offers[std::string(choice)]; });
  } else if (k_project_kinds.contains(kind)) {
    offers = names_in_project(line.directory(), kind);
    if (const size_t comma = typed.rfind(','); comma != std::string::npos) {
      kept = typed.substr(0, comma + 1);
    }
  }
  return offer_lines(offers, typed, kept);
}

}  // namespace

std::string complete(const ProgramSyntax& syntax, std::vector<std::string> words) {
  std::string typed;
  if (!words.empty()) {
    typed = std::move(words.back());
    words.pop_back();
  }
  if (!words.empty() && words.front() == "help" && !typed.starts_with('-')) {
    return offer_lines(TypedLine(syntax, {words.begin() + 1, words.end()}).commands(), typed);
  }
  TypedLine line(syntax, words);
  if (const size_t equals = typed.find('='); typed.starts_with("--") && equals != std::string::npos) {
    line.read(typed.substr(0, equals));
    const Option* option = line.option_taking("");
    return option != nullptr && !is_positional(*option)
               ? complete_value(*option, line, typed, typed.substr(0, equals + 1))
               : offer_lines({}, typed);
  }
  if (const Option* option = line.option_taking(typed)) {
    return complete_value(*option, line, typed, "");
  }
  return offer_lines(line.has_command() || typed.starts_with('-') ? line.flags() : line.commands(), typed);
}

}  // namespace proctor
