#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "catalog/config.hpp"
#include "catalog/durations.hpp"
#include "catalog/stage.hpp"
#include "catalog/test_list.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

// A stage as users select it and reports show it: a whole definition, or one shard of a definition.
struct Stage {
  std::string name;
  size_t definition = 0;
  int shard = 0;  // from 0
};

// What a metric was in the recent passes of the target branch. A pass may report several values.
struct MetricBaseline {
  size_t passes = 0;
  double lowest = 0;   // the median of the passes' lowest values
  double highest = 0;  // the median of their highest values
};

// By the metric's name and unit.
using MetricBaselines = std::map<std::pair<std::string, std::string>, MetricBaseline>;

struct BaselineKey {
  std::string stage;  // without its shard number
  std::string test;
  int gpus = 0;

  auto operator<=>(const BaselineKey&) const = default;
};

// For each test, by the name of the device.
using Baselines = std::map<BaselineKey, std::map<std::string, MetricBaselines>>;

// The contents of all of a project's files, with the references between them resolved.
struct Catalog {
  Config config;
  std::map<std::string, TestList> lists;
  Waivers waivers;
  Durations durations;
  std::vector<StageDefinition> definitions;
  std::vector<Stage> stages;               // in file order
  std::vector<std::vector<size_t>> needs;  // for each definition, the stages that must pass first
  // False if a file or a line could not be read. A name that does not resolve leaves it true.
  bool fully_read = true;
  // For the floors that have `regression_percent`. Planning reads them from the store.
  Baselines baselines;

  const StageDefinition& definition_of(const Stage& stage) const { return definitions[stage.definition]; }
  std::vector<std::string> list_names() const;
  // Returns the first runner that matches. If none does, or the stage is a step, the test is a plain command.
  const Runner& runner_for(const std::string& test, const StageDefinition& stage) const;
};

// The project's files as text, so that they can come from a folder, a commit or a test.
struct CatalogSources {
  std::vector<Source> lists;  // the file name says whether it is text or YAML
  std::vector<Source> stages;
  std::optional<Source> waives;
  std::optional<Source> durations;
};

// If `diagnostics` already holds errors, their files count as unreadable. A list that is named after such a
// file is then not reported as missing.
Catalog build_catalog(Config config, const CatalogSources& sources, Diagnostics& diagnostics);

}  // namespace proctor
