#include "catalog/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/stage_file.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_entries = 500'000;
constexpr size_t k_max_entry_bytes = size_t{64} << 20U;
constexpr size_t k_max_needs = 1'000'000;
constexpr size_t k_max_stage_name_bytes = 200;

// Searching for the nearest name reads every name, so suggestions stop once there are many errors.
std::string limited_suggestion(const Diagnostics& diagnostics, const std::string& name,
                               const std::vector<std::string>& names) {
  constexpr size_t k_most_hints = 200;
  return diagnostics.error_count() < k_most_hints ? suggestion(name, names) : "";
}

std::string stem(const std::string& path) {
  return std::filesystem::path(path).stem().string();
}

struct ListFile {
  std::vector<TestList> lists;
  Diagnostics diagnostics;
};

// Parses the files on several threads, because reading YAML takes half the time of making a plan.
std::vector<ListFile> parse_list_files(const std::vector<Source>& sources) {
  constexpr size_t k_most_threads = 8;
  std::vector<ListFile> files(sources.size());
  std::atomic<size_t> next = 0;
  // YAML's aliases let small files hold many entries.
  std::atomic<size_t> entries = 0;
  std::atomic<size_t> bytes = 0;
  const auto is_over_limit = [&] { return entries > k_max_entries || bytes > k_max_entry_bytes; };
  const auto parse_some = [&] {
    for (size_t i = next++; i < sources.size() && !is_over_limit(); i = next++) {
      const Source& source = sources[i];
      files[i].lists = lower(source.name).ends_with(".txt")
                           ? std::vector{parse_text_list(source, stem(source.name), files[i].diagnostics)}
                           : parse_yaml_lists(source, files[i].diagnostics);
      for (const TestList& list : files[i].lists) {
        for (const Block& block : list.blocks) {
          entries += block.entries.size() + 1;
          std::ranges::for_each(block.entries, [&](const Entry& entry) { bytes += entry.id.size(); });
        }
      }
      entries += files[i].diagnostics.all().size();
    }
  };
  std::vector<std::future<void>> threads;
  for (size_t i = 1;
       i < std::min<size_t>({std::thread::hardware_concurrency(), k_most_threads, sources.size()}); ++i) {
    threads.push_back(std::async(std::launch::async | std::launch::deferred, parse_some));
  }
  parse_some();
  std::ranges::for_each(threads, &std::future<void>::get);
  if (is_over_limit()) {
    files.assign(1, {});
    files.front().diagnostics.error({},
                                    "the test lists pass the limit of 500,000 entries or 64 MiB; name "
                                    "folders or patterns in place of single tests");
  }
  return files;
}

void add_lists(std::vector<TestList> lists, Catalog& catalog, Diagnostics& diagnostics) {
  for (TestList& list : lists) {
    if (const auto first = catalog.lists.find(list.name); first != catalog.lists.end()) {
      diagnostics.error(list.where,
                        fmt::format("the list '{}' is already defined at {}; rename or remove one", list.name,
                                    to_string(first->second.where)));
    } else {
      const std::string name = list.name;
      catalog.lists.emplace(name, std::move(list));
    }
  }
}

// Maps a name to indices into `Catalog::stages`. The name of a sharded definition maps to all its shards.
using StagesByName = std::unordered_map<std::string, std::vector<size_t>>;

StagesByName expand_shards(Catalog& catalog, Diagnostics& diagnostics) {
  StagesByName by_name;
  for (size_t index = 0; index < catalog.definitions.size(); ++index) {
    const StageDefinition& definition = catalog.definitions[index];
    if (catalog.stages.size() + static_cast<size_t>(definition.shard_count()) > k_max_stages) {
      diagnostics.error(definition.where,
                        "the stages and their shards pass the limit of 100,000 stages here");
      break;
    }
    if (definition.name.size() > k_max_stage_name_bytes) {
      diagnostics.error(definition.where, "this stage's name is over the limit of 200 bytes; shorten it");
      continue;
    }
    bool reported_duplicate = false;
    const auto register_name = [&](const std::string& name, std::vector<size_t> stages) {
      const auto [first, is_new] = by_name.emplace(name, std::move(stages));
      if (!is_new && !std::exchange(reported_duplicate, true)) {
        diagnostics.error(
            definition.where,
            fmt::format("the stage '{}' is already defined at {}; rename or remove one", name,
                        to_string(catalog.definition_of(catalog.stages[first->second[0]]).where)));
      }
    };
    std::vector<size_t> shards;
    for (int shard = 0; shard < definition.shard_count(); ++shard) {
      shards.push_back(catalog.stages.size());
      catalog.stages.push_back({definition.stage_name(shard), index, shard});
      register_name(catalog.stages.back().name, {shards.back()});
    }
    if (definition.shards) {
      register_name(definition.name, shards);
    }
  }
  return by_name;
}

void resolve_needs(Catalog& catalog, const StagesByName& by_name, Diagnostics& diagnostics) {
  std::vector<std::string> names(catalog.definitions.size());
  std::ranges::transform(catalog.definitions, names.begin(), &StageDefinition::name);
  size_t total = 0;
  for (const StageDefinition& definition : catalog.definitions) {
    std::set<size_t> needed;
    for (const Need& need : definition.needs) {
      if (total > k_max_needs) {
        break;
      }
      if (const auto found = by_name.find(need.name); found != by_name.end()) {
        total += found->second.size() * static_cast<size_t>(definition.shard_count());
        if (total > k_max_needs) {
          diagnostics.error(
              need.where,
              "the needs pass the limit of 1 million here, counting each pair of shards; use fewer shards");
          break;
        }
        needed.insert(found->second.begin(), found->second.end());
      } else {
        diagnostics.error(need.where,
                          fmt::format("'{}' needs '{}', which is no stage{}", definition.name, need.name,
                                      limited_suggestion(diagnostics, need.name, names)));
      }
    }
    catalog.needs.emplace_back(needed.begin(), needed.end());
  }
}

// A depth-first search. It keeps its own stack, because a chain of needs can be as long as the stage limit.
void report_cycles(const Catalog& catalog, Diagnostics& diagnostics) {
  enum class Visit { no, open, done };
  struct Frame {
    size_t definition;
    size_t next = 0;
  };
  std::vector<Visit> visits(catalog.definitions.size(), Visit::no);
  std::vector<bool> reported(visits.size());
  for (size_t start = 0; start < visits.size(); ++start) {
    std::vector<Frame> path{{start}};
    while (!path.empty()) {
      Frame& top = path.back();
      if (visits[top.definition] == Visit::done || top.next == catalog.needs[top.definition].size()) {
        visits[top.definition] = Visit::done;
        path.pop_back();
        continue;
      }
      visits[top.definition] = Visit::open;
      const size_t needed = catalog.stages[catalog.needs[top.definition][top.next++]].definition;
      if (visits[needed] == Visit::no) {
        path.push_back({needed});
      } else if (visits[needed] == Visit::open && !reported[needed]) {
        reported[needed] = true;
        std::string cycle;
        for (auto frame = std::ranges::find(path, needed, &Frame::definition); frame != path.end(); ++frame) {
          cycle += catalog.definitions[frame->definition].name + " -> ";
        }
        diagnostics.error(catalog.definitions[needed].where,
                          fmt::format("the needs form a cycle: {}; remove one of them",
                                      abridged(cycle + catalog.definitions[needed].name, 400)));
      }
    }
  }
}

// A list whose own file has errors (they are in `earlier`) is not also reported as missing.
void check_list_names(const Catalog& catalog, const Diagnostics& earlier, Diagnostics& diagnostics) {
  std::set<std::string> broken_files;
  for (const Diagnostic& diagnostic : earlier.all()) {
    broken_files.insert(stem(diagnostic.where.file));
  }
  const auto names = catalog.list_names();
  for (const StageDefinition& stage : catalog.definitions) {
    if (!stage.list.empty() && !stage.disabled && !catalog.lists.contains(stage.list) &&
        !broken_files.contains(stage.list)) {
      diagnostics.error(stage.list_where,
                        fmt::format("the stage '{}' names the list '{}', which does not exist{}", stage.name,
                                    stage.list, limited_suggestion(diagnostics, stage.list, names)));
    }
  }
}

std::vector<std::string> own_files(const ProjectSettings& project, const CatalogSources& sources) {
  std::set<std::string> names{k_config_file};
  for (const ConfiguredPath* path : {&project.waives, &project.durations}) {
    names.insert(std::filesystem::path(path->path).lexically_normal().string());
  }
  for (const auto* files : {&sources.lists, &sources.stages}) {
    std::ranges::transform(*files, std::inserter(names, names.end()), &Source::name);
  }
  return {names.begin(), names.end()};
}

InputSettings input_settings(const Catalog& catalog, const CatalogSources& sources) {
  const ProjectSettings& project = catalog.config.project;
  InputSettings settings{project.inputs, {}, own_files(project, sources), project.reuse_days};
  for (size_t index = 0; index < catalog.definitions.size(); ++index) {
    const StageDefinition& stage = catalog.definitions[index];
    std::set<std::string> needs;
    for (const size_t need : catalog.needs[index]) {
      needs.insert(catalog.definition_of(catalog.stages[need]).name);
    }
    settings.stages[stage.name] = {
        stage.inputs, stage.outputs && stage.outputs->empty(), {needs.begin(), needs.end()}};
  }
  return settings;
}

}  // namespace

std::vector<std::string> Catalog::list_names() const {
  std::vector<std::string> names;
  names.reserve(lists.size());
  for (const auto& [name, list] : lists) {
    names.push_back(name);
  }
  return names;
}

const Runner& Catalog::runner_for(const std::string& test, const StageDefinition& stage) const {
  static const Runner k_plain_command;
  const auto found = std::ranges::find_if(config.project.runners, [&](const Runner& runner) {
    return any_wildcard_matches(runner.match, test) && any_wildcard_matches(runner.stages, stage.name);
  });
  return found == config.project.runners.end() || stage.is_step() ? k_plain_command : *found;
}

Catalog build_catalog(Config config, const CatalogSources& sources, Diagnostics& diagnostics) {
  Catalog catalog{.config = std::move(config)};
  for (ListFile& file : parse_list_files(sources.lists)) {
    diagnostics.append(file.diagnostics);
    add_lists(std::move(file.lists), catalog, diagnostics);
  }
  const Diagnostics after_lists = diagnostics;
  for (const Source& source : sources.stages) {
    std::ranges::move(parse_stages(source, catalog.config, diagnostics),
                      std::back_inserter(catalog.definitions));
    if (catalog.definitions.size() > k_max_stages) {
      break;  // `expand_shards` reports it
    }
  }
  if (sources.waives) {
    catalog.waivers = parse_waivers(*sources.waives, diagnostics);
  }
  if (sources.durations) {
    catalog.durations = parse_durations(*sources.durations, diagnostics);
  }
  catalog.fully_read = !diagnostics.has_errors();
  check_list_names(catalog, after_lists, diagnostics);
  resolve_needs(catalog, expand_shards(catalog, diagnostics), diagnostics);
  report_cycles(catalog, diagnostics);
  catalog.config.policy.inputs.push_back(input_settings(catalog, sources));
  return catalog;
}

}  // namespace proctor
