#include "trtllm/import_merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "catalog/config.hpp"
#include "trtllm/stage_import.hpp"
#include "trtllm/yaml_edit.hpp"

namespace proctor {
namespace {

YamlData sequence_field(std::string key, std::vector<YamlData> items) {
  return {.kind = YamlNode::Kind::sequence, .key = std::move(key), .children = std::move(items)};
}

std::vector<YamlData> items_under(const YamlData& root, std::string_view key) {
  const YamlData* field = root.find(key);
  return field != nullptr && field->is_sequence() ? field->children : std::vector<YamlData>{};
}

// Lines move whenever the pipeline is edited, so they are left out.
std::string recorded_warning(const Diagnostic& warning) {
  return printable_line(warning.where.file + ": " + warning.message);
}

using ChildrenByIdentity = std::map<std::string, const YamlData*>;

ChildrenByIdentity children_by_identity(const YamlData* parent) {
  ChildrenByIdentity children;
  for (size_t i = 0; parent != nullptr && i < parent->children.size(); ++i) {
    children.emplace(identity_in(*parent, parent->children[i]), &parent->children[i]);
  }
  return children;
}

const YamlData* child_named(const ChildrenByIdentity& children, const std::string& identity) {
  const auto found = children.find(identity);
  return found == children.end() ? nullptr : found->second;
}

// Three versions of one value. Each is null if that version lacks it.
struct ValueVersions {
  const YamlData* last;
  const YamlData* project;
  const YamlData* pipeline;
};

struct MergePlace {
  std::vector<std::string> path;  // such as "stages", "A10-PyTorch", "shards"
  Location where;
};

class ThreeWayMerge {
 public:
  ThreeWayMerge(bool prefer_pipeline, std::vector<ImportDifference>& differences)
      : m_prefer_pipeline(prefer_pipeline), m_differences(differences) {}

  YamlData merge_children(const ValueVersions& parent, const MergePlace& place) {
    const auto last = children_by_identity(parent.last);
    const auto own = children_by_identity(parent.project);
    const auto today = children_by_identity(parent.pipeline);
    YamlData merged{.kind = parent.project->kind, .key = parent.project->key, .where = parent.project->where};
    const auto add = [&](const std::string& identity, const YamlData* project) {
      MergePlace inner{place.path, project != nullptr ? project->where : place.where};
      inner.path.push_back(identity);
      if (auto value = merge({child_named(last, identity), project, child_named(today, identity)}, inner)) {
        merged.children.push_back(std::move(*value));
      }
    };
    // The first runner that matches counts, so a new item goes before the one that follows it in the
    // pipeline.
    std::map<const YamlData*, std::vector<std::string>> added_before;
    std::vector<std::string> added;
    for (const YamlData& child : parent.pipeline->children) {
      const std::string identity = identity_in(*parent.pipeline, child);
      if (!own.contains(identity)) {
        added.push_back(identity);
      } else if (merged.is_sequence() && !added.empty()) {
        added_before[own.at(identity)] = std::exchange(added, {});
      }
    }
    for (const YamlData& child : parent.project->children) {
      for (const std::string& identity : added_before[&child]) {
        add(identity, nullptr);
      }
      add(identity_in(*parent.project, child), &child);
    }
    for (const std::string& identity : added) {
      add(identity, nullptr);
    }
    return merged;
  }

 private:
  static bool is_stage(const MergePlace& place) {
    return place.path.size() == 2 && place.path[0] == "stages";
  }

  // True if the two systems would no longer test the same thing once this value differs.
  static bool must_agree(const ValueVersions& value, const MergePlace& place) {
    static const std::set<std::string> k_keys{"list", "shards", "gpus", "nodes", "arch"};
    return is_stage(place)
               ? value.pipeline != nullptr
               : place.path.size() == 3 && place.path[0] == "stages" && k_keys.contains(place.path[2]);
  }

  // The words of a command, unlike the items of these sequences, mean nothing one by one.
  static bool has_parts(const YamlData& value) {
    return value.is_mapping() ||
           (value.is_sequence() &&
            (value.key == "runners" || value.key == "test_lists" || value.key == "multi_gpu"));
  }

  static std::string describe(const ValueVersions& value, const MergePlace& place) {
    const auto shown = [](const YamlData* side) {
      return side == nullptr ? "not set" : abridged(flow_text(*side), 300);
    };
    std::vector<std::string> path = place.path;
    if (path[0] == "stages" || path[0] == "runners") {
      path.erase(path.begin());
      path.resize(std::max<size_t>(path.size(), 1));
      path[0] = place.path.size() == 1      ? place.path[0]
                : place.path[0] == "stages" ? "the stage " + path[0]
                                            : "the runner for " + path[0];
    }
    const YamlData& either = value.project != nullptr ? *value.project : *value.pipeline;
    if (either.key.empty() && (value.project == nullptr || value.pipeline == nullptr)) {
      return fmt::format("{} is only in the {}", join(path, ": "),
                         value.project != nullptr ? "project" : "pipeline");
    }
    return fmt::format("{} is {} in the pipeline, and {} in the project", join(path, ": "),
                       shown(value.pipeline), shown(value.project));
  }

  std::optional<YamlData> merge(const ValueVersions& value, const MergePlace& place) {
    const YamlData* chosen = value.project;
    if (!same_content(value.project, value.pipeline)) {
      if (value.project != nullptr && value.pipeline != nullptr &&
          value.project->kind == value.pipeline->kind && has_parts(*value.pipeline)) {
        return merge_children(value, place);
      }
      if (!same_content(value.last, value.pipeline) || must_agree(value, place)) {
        const bool kept = !same_content(value.last, value.project) && !m_prefer_pipeline;
        const bool is_new_stage = is_stage(place) && value.project == nullptr;
        m_differences.push_back({is_new_stage ? Location{value.pipeline->where.file} : place.where,
                                 describe(value, place), kept});
        chosen = kept ? value.project : value.pipeline;
      }
    }
    return chosen == nullptr ? std::nullopt : std::optional(*chosen);
  }

  bool m_prefer_pipeline;
  std::vector<ImportDifference>& m_differences;
};

// A stage that cannot be imported changes no file, so its warning is the only trace of it.
void note_new_warnings(const ImportVersions& versions, std::vector<ImportDifference>& differences) {
  std::multiset<std::string> known(versions.last.warnings.begin(), versions.last.warnings.end());
  for (const Diagnostic& warning : versions.warnings.all()) {
    if (known.extract(recorded_warning(warning)).empty()) {
      differences.push_back({warning.where, "new since the last import: " + warning.message});
    }
  }
}

// A stage that the pipeline has dropped, but that the team has edited, stays a difference until it is
// deleted.
void remember_dropped_stages(const YamlData& last, const YamlData& merged, YamlData& recorded) {
  const auto remaining = children_by_identity(&merged);
  std::set<std::string> in_pipeline;
  for (const YamlData& stage : recorded.children) {
    in_pipeline.insert(identity_in(recorded, stage));
  }
  std::ranges::copy_if(last.children, std::back_inserter(recorded.children), [&](const YamlData& stage) {
    const std::string name = identity_in(last, stage);
    return remaining.contains(name) && !in_pipeline.contains(name);
  });
}

void update_file(const std::string& name, TextFile file, const YamlData& current, const YamlData& wanted,
                 ImportUpdate& update) {
  if (!same_content(&current, &wanted)) {
    edit_yaml(file, current, wanted);
    update.files[name] = file.bytes();
  }
}

// A stage stays in the file in which the team keeps it, and a new one goes where a first import would put it.
void update_stage_files(const ImportVersions& versions, const std::map<std::string, YamlData>& contents,
                        const YamlData& merged, ImportUpdate& update) {
  std::map<std::string, std::vector<YamlData>> by_file;
  for (const YamlData& stage : merged.children) {
    by_file[stage.where.file].push_back(stage);
  }
  for (const auto& [name, current] : contents) {
    auto stages = by_file.extract(name);
    if (name == k_config_file || (stages.empty() && items_under(current, "stages").empty())) {
      continue;
    }
    const TextFile& file = versions.project.at(name);
    if (stages.empty() && file.text().starts_with(k_import_heading)) {
      update.removed.push_back(name);
      continue;
    }
    YamlData wanted = current;
    wanted.set(sequence_field("stages", stages.empty() ? std::vector<YamlData>{} : stages.mapped()));
    update_file(name, file, current, wanted, update);
  }
  for (const auto& [name, stages] : by_file) {
    YamlData root;
    root.set({YamlNode::Kind::scalar, "version", "1"});
    root.set(sequence_field("stages", stages));
    update.files[name] = fmt::format("{}\n{}", lines(versions.today.at(name)).front(), format_yaml(root));
  }
}

}  // namespace

ImportRecord make_import_record(const std::map<std::string, std::string>& files,
                                const Diagnostics& warnings) {
  ImportRecord record{.stages = sequence_field("stages", {})};
  for (const auto& [name, text] : files) {
    Diagnostics ignored;
    YamlData content = read_yaml_data({name, text}, ignored).value_or(YamlData{});
    const auto written = lines(text);
    for (YamlData& stage : items_under(content, "stages")) {
      stage.comment = yaml_comment(written.at(static_cast<size_t>(stage.where.line - 1)));
      record.stages.children.push_back(std::move(stage));
    }
    if (name == k_config_file) {
      record.settings = std::move(content);
    }
  }
  record.settings.key = "settings";
  std::ranges::transform(warnings.all(), std::back_inserter(record.warnings), recorded_warning);
  std::ranges::sort(record.warnings);
  return record;
}

std::string format_import_record(const ImportRecord& record) {
  YamlData root{.children = {{YamlNode::Kind::scalar, "version", "1"}, record.settings, record.stages}};
  for (YamlData& stage : root.children.back().children) {
    stage.comment.clear();
  }
  root.set(sequence_field("warnings", {}));
  for (const std::string& warning : record.warnings) {
    root.children.back().children.push_back({.kind = YamlNode::Kind::scalar, .text = warning});
  }
  return "# What 'proctor import' last took from the pipeline. Commit this file, and do not edit it.\n" +
         format_yaml(root);
}

std::optional<ImportRecord> parse_import_record(const Source& source, Diagnostics& diagnostics) {
  const auto root = read_yaml_data(source, diagnostics);
  if (!root) {
    return std::nullopt;
  }
  const YamlData* version = root->find("version");
  const YamlData* settings = root->find("settings");
  if (version == nullptr || version->text != "1" || settings == nullptr || root->find("stages") == nullptr ||
      root->find("warnings") == nullptr) {
    diagnostics.error({source.name}, "this is no complete record of version 1; restore the file from git");
    return std::nullopt;
  }
  ImportRecord record{*settings, sequence_field("stages", items_under(*root, "stages"))};
  std::ranges::transform(items_under(*root, "warnings"), std::back_inserter(record.warnings),
                         &YamlData::text);
  return record;
}

std::optional<ImportUpdate> merge_import(const ImportVersions& versions, bool prefer_pipeline,
                                         Diagnostics& diagnostics) {
  std::map<std::string, YamlData> contents;
  YamlData own_stages = sequence_field("stages", {});
  for (const auto& [name, file] : versions.project) {
    auto content = read_yaml_data({name, file.text()}, diagnostics);
    if (!content) {
      return std::nullopt;
    }
    if (name != k_config_file) {
      std::ranges::move(items_under(*content, "stages"), std::back_inserter(own_stages.children));
    }
    contents[name] = std::move(*content);
  }
  ImportUpdate update{.record = make_import_record(versions.today, versions.warnings)};
  ThreeWayMerge merger(prefer_pipeline, update.differences);
  const YamlData& settings = contents.at(k_config_file);
  update_file(k_config_file, versions.project.at(k_config_file), settings,
              merger.merge_children({&versions.last.settings, &settings, &update.record.settings},
                                    {{}, {k_config_file}}),
              update);
  const YamlData stages =
      merger.merge_children({&versions.last.stages, &own_stages, &update.record.stages}, {{"stages"}});
  update_stage_files(versions, contents, stages, update);
  remember_dropped_stages(versions.last.stages, stages, update.record.stages);
  note_new_warnings(versions, update.differences);
  return update;
}

}  // namespace proctor
