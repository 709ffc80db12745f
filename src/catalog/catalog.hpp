#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/config.hpp"
#include "catalog/durations.hpp"
#include "catalog/stage.hpp"
#include "catalog/test_list.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

// What a user selects and a report shows: a definition, or one shard of it.
struct Stage {
  std::string name;
  size_t definition = 0;
  int shard = 0;  // from 0
};

// Everything that a project's files say, with the names between them resolved.
struct Catalog {
  Config config;
  std::map<std::string, TestList> lists;
  Waivers waivers;
  Durations durations;
  std::vector<StageDefinition> definitions;
  std::vector<Stage> stages;               // in file order
  std::vector<std::vector<size_t>> needs;  // for each definition, the stages that must pass first
  bool fully_read = true;  // false when a file or a line was unreadable, not merely a name unresolved

  const StageDefinition& definition_of(const Stage& stage) const { return definitions[stage.definition]; }
  std::vector<std::string> list_names() const;
  // The first runner that matches, else a plain command.
  const Runner& runner_for(const std::string& test, const StageDefinition& stage) const;
};

// The project's files as text, so that they can come from a folder, a commit or a test.
struct CatalogSources {
  std::vector<Source> lists;  // .txt or YAML, by name
  std::vector<Source> stages;
  std::optional<Source> waives;
  std::optional<Source> durations;
};

// Mistakes that `diagnostics` already holds count as files that could not be read: a name that is not
// found may then stand in one of them.
Catalog build_catalog(Config config, const CatalogSources& sources, Diagnostics& diagnostics);

}  // namespace proctor
