#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/waiver_output.hpp"
#include "report/why_text.hpp"

namespace proctor {
namespace {

Json explanation_json(const Explanation& why, const Catalog& catalog, const Invocation& invocation) {
  Json json{{"id", why.test},
            {"lists", Json::array()},
            {"stages", Json::array()},
            {"excluded", Json::array()},
            {"waivers", Json::array()}};
  for (const Listing& listing : why.listings) {
    json["lists"].push_back({{"context", listing.list->name},
                             {"file", listing.where().file},
                             {"line", listing.entry->line},
                             {"entry", listing.entry->written}});
  }
  for (const auto& [spot, waiver] : why.uses) {
    const Stage& stage = catalog.stages[spot.placement->stage];
    const StageDefinition& definition = catalog.definition_of(stage);
    json["stages"].push_back({{"name", stage.name},
                              {"shard", stage.shard + 1},
                              {"shards", definition.shard_count()},
                              {"sm", to_json_value(spot.sm)},
                              {"entry", spot.holder.entry},
                              {"selected", what_selects(definition)},
                              {"waiver", waiver ? Json{{"marker", to_string(waiver->marker)},
                                                       {"reason", waiver->reason},
                                                       {"file", waiver->where.file},
                                                       {"line", waiver->where.line}}
                                                : Json()}});
  }
  for (const Explanation::Exclusion& exclusion : why.exclusions) {
    json["excluded"].push_back({{"stages", exclusion.stages},
                                {"file", exclusion.where.file},
                                {"line", exclusion.where.line},
                                {"clause", exclusion.clause},
                                {"fact", exclusion.fact}});
  }
  for (const auto& [waiver, applies, remark] : why.waivers) {
    Json& item = json["waivers"].emplace_back(waiver_json(*waiver));
    item["applies"] = applies;
    item["remark"] = remark;
  }
  json["command"] = why.run_arguments.empty() ? Json() : Json(proctor_command(invocation, why.run_arguments));
  return json;
}

class WhyCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {
        "why",
        "Say where a test runs, or why it does not",
        {text_option("TEST", "TEST", "A test, a part of its name, or a pattern with *", m_query),
         switch_option("--all", "Explain every match, not only the first 20", m_all), json_option(m_json)}};
  }

  ExitCode run(const Invocation& invocation) override {
    constexpr size_t k_most_explained = 20;
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(invocation.project, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    const TestIndex index(catalog);
    const std::string query(trim(*m_query));
    auto tests = find_tests(index, query);
    const size_t matches = tests.size();
    if (matches == 0) {
      return print_error(explain_no_match(index, query));
    }
    tests.resize(m_all || m_json ? matches : std::min(matches, k_most_explained));
    std::vector<std::string> texts;
    Json array = Json::array();
    for (const Explanation& why : explain_tests(index, tests)) {
      m_json ? array.push_back(explanation_json(why, catalog, invocation))
             : texts.push_back(explanation_text(why, catalog, invocation.words()));
    }
    m_json ? print_json({{"tests", array}}) : print_data(join(texts, "\n"));
    if (tests.size() < matches) {
      print_note(fmt::format("\nThese are {} of {} matches; give more of the name, or --all.\n", tests.size(),
                             matches));
    }
    return ExitCode::ok;
  }

 private:
  std::optional<std::string> m_query;
  bool m_all = false;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_why_command() {
  return std::make_unique<WhyCommand>();
}

}  // namespace proctor
