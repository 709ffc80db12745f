#include "support/project.hpp"
#include "agent/frameworks/frameworks.hpp"

#include <algorithm>
#include <stdexcept>

namespace proctor::testing {
namespace {

void insist_on(const Diagnostics& diagnostics) {
  if (diagnostics.has_errors()) {
    throw std::runtime_error(diagnostics.text());
  }
}

}  // namespace

Catalog load(const Files& files, Diagnostics& diagnostics) {
  const auto source = [&](const char* name, const std::string& bytes) {
    return decode_source(name, bytes, diagnostics).value_or(Source{name});
  };
  const CatalogSources sources{
      {source("plain.txt", files.plain), source("lists.yml", "version: 0.0.1\n" + files.lists)},
      {source("stages.yml", "stages:\n" + files.stages)},
      source("waives.txt", files.waives),
      source("durations.json", files.durations)};
  return build_catalog(parse_config(source("proctor.yml", files.config), runner_kinds(), diagnostics),
                       sources, diagnostics);
}

Catalog load(const Files& files) {
  Diagnostics diagnostics;
  Catalog catalog = load(files, diagnostics);
  insist_on(diagnostics);
  return catalog;
}

std::string errors_of(const Files& files) {
  Diagnostics diagnostics;
  load(files, diagnostics);
  return diagnostics.text();
}

Plan plan_of(const Catalog& catalog, const PlanInputs& inputs) {
  Diagnostics diagnostics;
  Plan plan = make_plan(catalog, inputs, diagnostics);
  insist_on(diagnostics);
  return plan;
}

std::string messages_of(const Catalog& catalog, const PlanInputs& inputs) {
  Diagnostics diagnostics;
  make_plan(catalog, inputs, diagnostics);
  return diagnostics.text();
}

Names stage_names(const Plan& plan) {
  Names names(plan.stages.size());
  std::ranges::transform(plan.stages, names.begin(), &PlannedStage::name);
  return names;
}

Names test_ids(const PlannedStage& stage) {
  Names ids(stage.tests.size());
  std::ranges::transform(stage.tests, ids.begin(), &PlannedTest::id);
  return ids;
}

std::vector<Gpu> gpus_named(const Names& names) {
  const GpuTypes types;
  std::vector<Gpu> gpus;
  for (const std::string& name : names) {
    gpus.push_back({.index = static_cast<int>(gpus.size()),
                    .name = name,
                    .capability = types.of_device(name)->capability});
  }
  return gpus;
}

}  // namespace proctor::testing
