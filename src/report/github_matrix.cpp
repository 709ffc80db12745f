#include "report/github_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "report/matrix_key.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_matrix_jobs = 256;
constexpr std::string_view k_test_flag = "--test=";

// The hardware that a machine needs in order to run all the stages of one job.
struct JobHardware {
  std::string gpu = k_no_gpu;
  int gpus = 0;
  int nodes = 1;
  bool takes_all_gpus = false;
  std::set<std::string> base_types;

  // If the stages need several GPU types, `gpu` is that of the first one.
  void include(const PlannedStage& stage) {
    const StageDefinition& definition = *stage.definition;
    if (std::ranges::all_of(stage.tests, &PlannedTest::always_skipped)) {
      return;
    }
    if (definition.gpus > 0 && base_types.empty()) {
      gpu = definition.gpu;
    }
    if (definition.gpu_type) {
      base_types.insert(definition.gpu_type->name);
    }
    takes_all_gpus = takes_all_gpus || definition.takes_all_gpus();
    gpus = std::max(gpus, definition.gpus);
    nodes = std::max(nodes, definition.nodes);
  }

  std::string label() const {
    // On a machine without GPUs, such a stage would pass with its GPU tests skipped.
    if (takes_all_gpus && gpus == 0) {
      return "all-gpus";
    }
    const std::string devices =
        gpus == 0 ? "cpu" : fmt::format("{}-x{}", gpu == k_any_gpu ? "gpu" : lower(gpu), gpus);
    return nodes == 1 ? devices : fmt::format("{}-{}-nodes", devices, nodes);
  }
};

// Returns the indices of the stages that no other stage needs. A disabled stage is included only if the user
// named it, because its job must then report that it did not run.
std::vector<size_t> stages_with_jobs(const Plan& plan, Diagnostics& diagnostics) {
  std::set<size_t> needed;
  for (const PlannedStage& stage : plan.stages) {
    needed.insert(stage.needs.begin(), stage.needs.end());
  }
  std::vector<size_t> indices;
  for (size_t index = 0; index < plan.stages.size(); ++index) {
    const PlannedStage& stage = plan.stages[index];
    if (needed.contains(index)) {
      continue;
    }
    if (stage.definition->disabled && !stage.named) {
      diagnostics.warning({}, fmt::format("{} gets no job, because it is disabled: {}", stage.name,
                                          *stage.definition->disabled));
    } else {
      indices.push_back(index);
    }
  }
  return indices;
}

// Returns the stages that this one needs, directly or indirectly. In a plan, a stage comes after all that it
// needs, so one backward pass finds them.
std::set<size_t> all_needs(const Plan& plan, size_t index) {
  std::set<size_t> needs(plan.stages[index].needs.begin(), plan.stages[index].needs.end());
  for (size_t earlier = index; earlier-- > 0;) {
    if (needs.contains(earlier)) {
      needs.insert(plan.stages[earlier].needs.begin(), plan.stages[earlier].needs.end());
    }
  }
  return needs;
}

class MatrixJobs {
 public:
  MatrixJobs(const Plan& plan, const MatrixFlags& flags, Diagnostics& diagnostics)
      : m_plan(plan), m_flags(flags), m_diagnostics(diagnostics) {}

  Json job(size_t index) {
    const PlannedStage& stage = m_plan.stages[index];
    JobHardware hardware;
    hardware.include(stage);
    std::vector<std::string> needs;
    for (const size_t need : all_needs(m_plan, index)) {
      hardware.include(m_plan.stages[need]);
      needs.push_back(m_plan.stages[need].name);
    }
    if (hardware.base_types.size() > 1) {
      m_diagnostics.warning(
          stage.definition->where,
          fmt::format("the job of '{}' also runs the stages that it needs, so its machine must have {}",
                      stage.definition->name,
                      join({hardware.base_types.begin(), hardware.base_types.end()}, " and ")));
    }
    std::vector<std::string> arguments{"run", "--stage-list=" + stage.name};
    for (const std::string& pattern : test_patterns(stage)) {
      arguments.push_back(std::string(k_test_flag) + pattern);
    }
    for (const std::string& name : m_plan.excluded_names) {
      arguments.push_back("--exclude-test=" + name);
    }
    arguments.insert(arguments.end(), m_flags.shared.begin(), m_flags.shared.end());
    return {{"stage", stage.name},
            {"label", hardware.label()},
            {"gpu", hardware.gpu},
            {"gpus", hardware.gpus},
            {"nodes", hardware.nodes},
            {"needs", needs},
            {"test_count", stage.tests.size()},
            {"arguments", arguments}};
  }

 private:
  // Returns the --test patterns that narrow the stage to its planned tests. A pattern that matches none of
  // them is left out, because the job would reject it.
  std::vector<std::string> test_patterns(const PlannedStage& stage) {
    std::vector<std::string> patterns;
    std::ranges::copy_if(m_flags.tests, std::back_inserter(patterns), [&](const std::string& pattern) {
      return std::ranges::any_of(stage.tests,
                                 [&](const PlannedTest& test) { return wildcard_match(pattern, test.id); });
    });
    const auto has_pattern = [&](const PlannedTest& test) { return any_wildcard_matches(patterns, test.id); };
    if (std::ranges::all_of(stage.tests, has_pattern)) {
      return patterns;
    }
    auto whole = all_tests(stage);
    std::erase_if(
        whole, [&](const PlannedTest& test) { return any_wildcard_matches(m_plan.excluded_names, test.id); });
    if (std::ranges::equal(stage.tests, whole, {}, &PlannedTest::id, &PlannedTest::id)) {
      return {};
    }
    // The tests were named by a family or a path, or the stage was planned only for those that the branch
    // unwaives.
    patterns.clear();
    std::ranges::transform(stage.tests, std::back_inserter(patterns), &PlannedTest::id);
    if (std::ranges::count(patterns, "*") > 0 && whole.size() > patterns.size()) {
      m_diagnostics.warning({}, fmt::format("the job of '{}' runs {} beyond the plan, because --test takes "
                                            "the entry * for a wildcard",
                                            stage.name, counted(whole.size() - patterns.size(), "test")));
    }
    return patterns;
  }

  const std::vector<PlannedTest>& all_tests(const PlannedStage& stage) {
    auto& shards = m_shards[stage.definition];
    if (shards.empty()) {
      shards = tests_by_shard(*m_plan.catalog, *stage.definition);
    }
    const int shard = std::ranges::find(m_plan.catalog->stages, stage.name, &Stage::name)->shard;
    return shards[static_cast<size_t>(shard)];
  }

  const Plan& m_plan;
  const MatrixFlags& m_flags;
  Diagnostics& m_diagnostics;
  std::map<const StageDefinition*, std::vector<std::vector<PlannedTest>>> m_shards;
};

// Tells each job of the others, and adds its command.
void add_matrix_keys(const Plan& plan, const std::vector<size_t>& indices, Json& jobs) {
  constexpr size_t k_id_digits = 12;
  MatrixKey key{.full = plan.full(), .id = sha256(dump(jobs)).substr(0, k_id_digits)};
  const auto& stages = plan.catalog->stages;
  for (const size_t index : indices) {
    key.stages.insert(static_cast<size_t>(std::ranges::find(stages, plan.stages[index].name, &Stage::name) -
                                          stages.begin()));
  }
  for (Json& job : jobs) {
    key.tests = job["test_count"].get<size_t>();
    Json& arguments = job["arguments"];
    key.names.clear();
    for (const std::string& argument : arguments.get<std::vector<std::string>>()) {
      if (argument.starts_with(k_test_flag)) {
        key.names.push_back(argument.substr(k_test_flag.size()));
      }
    }
    arguments.insert(arguments.begin() + 2, "--matrix=" + to_string(key));
    job["command"] = "proctor " + quote_words(arguments.get<std::vector<std::string>>());
  }
}

}  // namespace

std::string github_matrix(const Plan& plan, const MatrixFlags& flags, Diagnostics& diagnostics) {
  const auto indices = stages_with_jobs(plan, diagnostics);
  if (indices.size() > k_max_matrix_jobs) {
    diagnostics.error({},
                      fmt::format("the plan makes {} jobs, over GitHub's limit of {} for a matrix; use "
                                  "fewer shards, or make several matrices with --gpu-type or --stage-list",
                                  indices.size(), k_max_matrix_jobs));
    return "";
  }
  MatrixJobs jobs(plan, flags, diagnostics);
  Json include = Json::array();
  for (const size_t index : indices) {
    include.push_back(jobs.job(index));
  }
  add_matrix_keys(plan, indices, include);
  // GitHub would treat any other key as a dimension of the matrix, so there is no "schema".
  return dump({{"include", std::move(include)}}) + "\n";
}

}  // namespace proctor
