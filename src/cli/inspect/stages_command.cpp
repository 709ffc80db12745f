#include "app/inspect/list_stages.hpp"
#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/inspect/commands.hpp"
#include "plan/hardware.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::string when_it_runs(const StageDefinition& stage) {
  if (stage.disabled) {
    return "disabled: " + *stage.disabled;
  }
  if (stage.on_demand) {
    return "on demand";
  }
  return stage.phase == Phase::post_merge ? "post-merge"
         : stage.is_multi_gpu()           ? "pre-merge, multi-GPU"
                                          : "pre-merge";
}

Json stage_json(const Catalog& catalog, const Stage& stage, size_t tests) {
  const StageDefinition& definition = catalog.definition_of(stage);
  Json needs = Json::array();
  for (const size_t need : catalog.needs[stage.definition]) {
    needs.push_back(catalog.stages[need].name);
  }
  return {{"name", stage.name},
          {"gpu", definition.gpu},
          {"gpus", definition.gpus},
          {"nodes", definition.nodes},
          {"backend", definition.backend.empty() ? Json() : Json(definition.backend)},
          {"phase", to_string(definition.phase.value_or(Phase::pre_merge))},
          {"on_demand", definition.on_demand},
          {"disabled", to_json_value(definition.disabled)},
          {"list", definition.is_step() ? Json() : Json(definition.list)},
          {"run", definition.is_step() ? Json(definition.step) : Json()},
          {"shard", stage.shard + 1},
          {"shards", definition.shard_count()},
          {"needs", std::move(needs)},
          {"test_count", tests},
          {"file", definition.where.file},
          {"line", definition.where.line}};
}

Json stages_json(const StageListing& listing) {
  const Catalog& catalog = listing.catalog;
  Json stages = Json::array();
  for (const auto& [i, tests] : listing.test_counts) {
    stages.push_back(stage_json(catalog, catalog.stages[i], tests));
  }
  return stages;
}

std::string stages_table(const StageListing& listing) {
  const Catalog& catalog = listing.catalog;
  std::vector<std::vector<std::string>> rows{{"Stage", "Hardware", "Tests", "From", "Runs"}};
  for (const auto& [i, tests] : listing.test_counts) {
    const StageDefinition& definition = catalog.definition_of(catalog.stages[i]);
    rows.push_back(
        {catalog.stages[i].name,
         printable_line(describe_hardware(definition.gpu, definition.gpus, definition.nodes)),
         std::to_string(tests),
         printable_line(definition.is_step() ? abridged(quote_words(definition.step), 40) : definition.list),
         printable_line(when_it_runs(definition))});
  }
  return format_table(rows);
}

}  // namespace

ExitCode stages_command(const StagesArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto listing = list_stages(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!listing) {
    return report_error(listing.error());
  }
  if (arguments.json) {
    print_json({{"stages", stages_json(*listing)}});
  } else if (!listing->why_empty) {
    print_data(stages_table(*listing));
  }
  return listing->why_empty ? report_error(*listing->why_empty) : ExitCode::ok;
}

}  // namespace proctor
