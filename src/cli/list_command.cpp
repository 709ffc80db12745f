#include <fmt/core.h>

#include "base/json.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "cli/subcommand.hpp"
#include "plan/facts.hpp"
#include "report/json_report.hpp"

namespace proctor {
namespace {

// A null is an absent fact, and an array gives a fact several values.
Result<Facts> parse_facts(const std::string& text) {
  const Json object = Json::parse(text, nullptr, false);
  if (!object.is_object()) {
    return fail(R"(--match takes a JSON object, such as '{"gpu": "H100", "system_gpu_count": 1}')");
  }
  Facts facts;
  for (const auto& fact : object.items()) {
    for (const Json& value : fact.value()) {  // a single value iterates as itself
      if (!value.is_null() && value.is_primitive() && !fact.value().is_object()) {
        facts[fact.key()].push_back(value.is_string() ? value.get<std::string>() : dump(value));
      }
    }
  }
  return facts;
}

class ListCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"list",
            "Print a list's entries as they are written",
            {text_option("--context", "NAME", "The list (default: all of them)", m_context),
             text_option("--match", "JSON", "Only the blocks whose conditions these facts meet", m_match),
             json_option(m_json)}};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(invocation.project, diagnostics);
    if (m_context && !diagnostics.has_errors() && !catalog.lists.contains(*m_context)) {
      diagnostics.error({}, fmt::format("--context: there is no list '{}'{}", *m_context,
                                        suggestion(*m_context, catalog.list_names())));
    }
    const auto facts = parse_facts(m_match.value_or("{}"));
    if (!facts) {
      diagnostics.error({}, facts.error().message);
    }
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    std::string text;
    Json entries = Json::array();
    for (const auto& [name, list] : catalog.lists) {
      for (const Entry* entry :
           m_context.value_or(name) == name ? selected_entries(list, *facts) : std::vector<const Entry*>{}) {
        text += entry->written + "\n";
        if (m_json) {
          entries.push_back({{"id", entry->id},
                             {"entry", entry->written},
                             {"context", name},
                             {"file", list.where.file},
                             {"line", entry->line}});
          for (const auto& [key, value] : entry->launch) {
            entries.back()["launch"][key] = parse_integer(value) ? Json(*parse_integer(value)) : Json(value);
          }
        }
      }
    }
    print_data(m_json ? dump({{"schema", k_json_schema}, {"entries", entries}}) + "\n" : text);
    if (text.empty()) {
      return print_error(
          "no entry is selected" +
              (m_context ? ": " + explain_no_entries(catalog.lists.at(*m_context), *facts) : ""),
          ExitCode::empty_selection);
    }
    return ExitCode::ok;
  }

 private:
  std::optional<std::string> m_context;
  std::optional<std::string> m_match;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_list_command() {
  return std::make_unique<ListCommand>();
}

}  // namespace proctor
