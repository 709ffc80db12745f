#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "cli/subcommand.hpp"
#include "plan/hardware.hpp"
#include "plan/stage_tests.hpp"
#include "report/json_report.hpp"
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

class StagesCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override { return {"stages", "List the project's stages", {json_option(m_json)}}; }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(invocation.project, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    Json stages = Json::array();
    std::vector<std::vector<std::string>> rows{{"Stage", "Hardware", "Tests", "From", "Runs"}};
    std::vector<std::vector<PlannedTest>> shards;
    for (const Stage& stage : catalog.stages) {
      const StageDefinition& definition = catalog.definition_of(stage);
      if (stage.shard == 0) {
        shards = tests_by_shard(catalog, definition);
      }
      const size_t tests = shards[static_cast<size_t>(stage.shard)].size();
      if (m_json) {
        stages.push_back(stage_json(catalog, stage, tests));
      } else {
        rows.push_back({stage.name,
                        printable_line(describe_hardware(definition.gpu, definition.gpus, definition.nodes)),
                        std::to_string(tests),
                        printable_line(definition.is_step() ? abridged(quote_words(definition.step), 40)
                                                            : definition.list),
                        printable_line(when_it_runs(definition))});
      }
    }
    print_data(m_json ? dump({{"schema", k_json_schema}, {"stages", stages}}) + "\n" : format_table(rows));
    return ExitCode::ok;
  }

 private:
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_stages_command() {
  return std::make_unique<StagesCommand>();
}

}  // namespace proctor
