#pragma once

// Brings an imported project up to date with the pipeline. This is a three-way merge, key by key, between
// what the last import wrote, what the project's files hold now, and what an import would write today.

#include <map>
#include <string>
#include <vector>

#include "base/text_file.hpp"
#include "trtllm/yaml_data.hpp"

namespace proctor {

// What one import takes from the pipeline.
struct ImportRecord {
  YamlData settings;
  YamlData stages;  // a sequence of the stages of all files
  std::vector<std::string> warnings;
};

// `files` are proctor.yml and the stage files, by their paths from the root.
ImportRecord make_import_record(const std::map<std::string, std::string>& files, const Diagnostics& warnings);
std::string format_import_record(const ImportRecord& record);
std::optional<ImportRecord> parse_import_record(const Source& source, Diagnostics& diagnostics);

// Something in which the project and the pipeline differ.
struct ImportDifference {
  Location where;
  std::string message;
  bool kept = false;  // true if it is the team's own edit, and the merge leaves it as it is
};

struct ImportUpdate {
  std::map<std::string, std::string> files;  // the bytes of the files that change
  std::vector<std::string> removed;          // imported stage files that have no stage left
  ImportRecord record;
  std::vector<ImportDifference> differences;
};

struct ImportVersions {
  ImportRecord last;
  std::map<std::string, TextFile> project;   // proctor.yml and the stage files
  std::map<std::string, std::string> today;  // as for `make_import_record`
  Diagnostics warnings;                      // those of today's import
};

// An edit of the team's is a difference only if the pipeline has changed the same value, or if the edit
// alters what a stage runs or where. With `prefer_pipeline`, such edits are undone. All others are always
// kept.
std::optional<ImportUpdate> merge_import(const ImportVersions& versions, bool prefer_pipeline,
                                         Diagnostics& diagnostics);

}  // namespace proctor
