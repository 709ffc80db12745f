#include <fmt/core.h>

#include <algorithm>

#include "app/inspect/why.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/inspect/commands.hpp"
#include "evidence/reach_counts.hpp"
#include "report/floor_text.hpp"
#include "report/why_text.hpp"

namespace proctor {
namespace {

Json reuse_json(const StageReuse& reuse) {
  const ReuseExplanation& why = reuse.explanation;
  const TestForecast& forecast = why.forecast;
  Json files = Json::array();
  for (const FileDifference& file : why.files) {
    files.push_back({{"path", file.path}, {"change", to_string(file.kind)}});
  }
  Json json{{"stage", reuse.stage},
            {"entry", reuse.entry},
            {"fingerprint", forecast.fingerprint.empty() ? Json() : Json(forecast.fingerprint)},
            {"reused_from", forecast.reused ? Json(forecast.proof->run) : Json()},
            {"reason", why.sentence},
            {"compared_with", to_json_value(why.compared_with)},
            {"changed_settings", why.terms},
            {"changed_files", std::move(files)}};
  if (forecast.reach != Reach::not_observed) {
    json["reach"] = to_string(forecast.reach);
  }
  if (!why.observation_doubt.empty()) {
    json["observation_doubt"] = why.observation_doubt;
  }
  if (why.miss) {
    json["reuse_missed"] = {{"run", why.miss->run}, {"commit", why.miss->commit}};
  }
  return json;
}

Json floor_json(const ExplainedFloor& explained) {
  const Floor& floor = *explained.floor;
  Json baselines = Json::array();
  for (const auto& [stage, device, metric, passes, limit] : explained.baselines) {
    baselines.push_back({{"stage", stage},
                         {"device", device},
                         {"metric", metric.name},
                         {"unit", metric.unit},
                         {"passes", passes},
                         {"baseline", limit ? Json(limit->baseline) : Json()},
                         {"min", limit && limit->better == Better::higher ? Json(limit->worst) : Json()},
                         {"max", limit && limit->better == Better::lower ? Json(limit->worst) : Json()}});
  }
  return {{"file", floor.where.file},
          {"line", floor.where.line},
          {"metric", floor.metric},
          {"gpu", floor.gpu},
          {"min", to_json_value(floor.least)},
          {"max", to_json_value(floor.most)},
          {"regression_percent", to_json_value(floor.regression_percent)},
          {"baselines", baselines}};
}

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
  for (const auto& [use, waiver] : why.uses) {
    const Stage& stage = catalog.stages[use.placement->stage];
    const StageDefinition& definition = catalog.definition_of(stage);
    json["stages"].push_back({{"name", stage.name},
                              {"shard", stage.shard + 1},
                              {"shards", definition.shard_count()},
                              {"sm", to_json_value(use.sm)},
                              {"entry", use.match.entry},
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
  for (const ExplainedFloor& floor : explain_floors(why, catalog)) {
    json["floors"].push_back(floor_json(floor));
  }
  json["command"] = why.run_arguments.empty() ? Json() : Json(invocation.shell_command(why.run_arguments));
  return json;
}

}  // namespace

ExitCode why_command(const WhyArguments& arguments, const Invocation& invocation) {
  WhyRequest request = arguments.request;
  request.all = request.all || arguments.json;
  Diagnostics diagnostics;
  const auto result = explain_why(invocation.project, request, diagnostics);
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  std::vector<Explanation> explanations = result->tests.explanations;
  for (Explanation& why : explanations) {
    // The command was chosen for the declared GPUs.
    if (auto& words = why.run_arguments; request.inventory && !words.empty()) {
      words.insert(words.end(), {"--inventory", *request.inventory});
    }
  }
  if (arguments.json) {
    Json tests = Json::array();
    for (size_t i = 0; i < explanations.size(); ++i) {
      Json& test = tests.emplace_back(explanation_json(explanations[i], *result->catalog, invocation));
      for (const StageReuse& reuse : result->reuse[i]) {
        test["reuse"].push_back(reuse_json(reuse));
      }
    }
    print_json({{"tests", tests}});
    return ExitCode::ok;
  }
  constexpr size_t k_most_in_full = 20;
  const size_t in_full = request.all ? explanations.size() : std::min(explanations.size(), k_most_in_full);
  std::vector<std::string> texts;
  if (explanations.size() > 1 && explanations.front().test != *request.test) {
    texts.push_back(explanation_table(explanations, *result->catalog));
  }
  for (size_t i = 0; i < in_full; ++i) {
    texts.push_back(
        explanation_text(explanations[i], *result->catalog, invocation.words(), result->reuse[i]));
  }
  print_data(join(texts, "\n"));
  if (in_full < result->tests.matches) {
    print_note(fmt::format("\nThese are {} of {} matches; give more of the name, or --all.\n", in_full,
                           result->tests.matches));
  }
  return ExitCode::ok;
}

}  // namespace proctor
