#include "app/collect_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/frameworks/discovery.hpp"
#include "agent/frameworks/frameworks.hpp"
#include "agent/frameworks/process_runner.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "executor/common/request_builder.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

// Entries that are started alike, and so can be looked up together.
struct EntryGroup {
  Command command;
  std::vector<std::string> entries;
};

std::vector<std::string> sorted_within(const std::vector<std::string>& sorted, const std::string& target,
                                       size_t most) {
  const std::string prefix = target == "." ? "" : target;
  std::vector<std::string> found;
  for (auto it = std::ranges::lower_bound(sorted, prefix);
       it != sorted.end() && it->starts_with(prefix) && found.size() < most; ++it) {
    if (lies_within(*it, target)) {
      found.push_back(*it);
    }
  }
  return found;
}

class CollectionChecker {
 public:
  CollectionChecker(const Project& project, const TestIndex& index) : m_project(project), m_index(index) {}

  Findings check() && {
    for (const auto& [key, group] : groups()) {
      if (key.first->kind.has_node_ids) {
        check_pytest(*key.first, group);
      } else {
        check_programs(*key.first, group);
      }
    }
    check_inner_waivers();
    return std::move(m_findings);
  }

 private:
  using Groups = std::map<std::pair<const Runner*, Environment>, EntryGroup>;

  Groups groups() const {
    const Catalog& catalog = m_index.catalog();
    const StageDefinition no_stage;
    Groups found;
    const auto add = [&](const std::string& id, const StageDefinition& stage, const Runner& runner) {
      EntryGroup& group = found[{&runner, stage.env}];
      if (group.entries.empty()) {
        group.command = base_command(m_project.root, stage, runner);
      }
      if (!stage.is_step() && (group.entries.empty() || group.entries.back() != id)) {
        group.entries.push_back(id);
      }
    };
    for (const std::string& id : m_index.ids()) {
      for (const StagedEntry& placement : m_index.placements(id)) {
        add(id, catalog.definition_of(catalog.stages[placement.stage]), *placement.runner);
      }
      if (m_index.placements(id).empty()) {
        add(id, no_stage, catalog.runner_for(id, no_stage));
      }
    }
    return found;
  }

  void report(const std::string& id, const std::string& message, Severity severity = Severity::error) {
    for (const Listing& listing : m_index.listings(id)) {
      if (m_said.emplace(listing.entry, message).second) {
        m_findings.push_back({Rule::unknown_test, severity, listing.where(), message});
      }
    }
  }

  void check_programs(const Runner& runner, const EntryGroup& group) {
    std::map<std::string, ListedNames> binaries;
    for (const std::string& id : group.entries) {
      const auto words = entry_words(runner.kind.name, id);
      if (!words) {
        report(id, words.error().message);
        continue;
      }
      Command command = group.command;
      command.words.insert(command.words.end(), words->begin(), words->end());
      if (runner.kind.name == "command") {
        std::error_code error;
        if (const auto program = find_program(command);
            !program || !std::filesystem::exists(std::filesystem::path(command.dir) / *program, error)) {
          report(id, fmt::format("there is no program '{}'", command.words.front()));
        }
        continue;
      }
      const BinaryEntry entry = parse_binary_entry(id);
      const auto [known, fresh] = binaries.try_emplace(entry.binary);
      ListedNames& names = known->second;
      if (fresh) {
        names = list_binary_tests(runner.kind.name, command, k_default_timeout);
      }
      if (fresh && names) {
        std::ranges::sort(*names);
      }
      if (!names && fresh) {
        report(id, fmt::format("{} in {} does not list its tests; build it first", entry.binary, runner.dir));
      } else if (names && !entry.name.empty() && !std::ranges::binary_search(*names, entry.name)) {
        report(id, fmt::format("{} has no test '{}'{}", entry.binary, entry.name,
                               did_you_mean(nearest_names(entry.name, *names))));
      }
    }
  }

  // One pytest process serves all the entries that have the same filters and options.
  void check_pytest(const Runner& runner, const EntryGroup& group) {
    std::map<std::vector<std::string>, std::vector<std::string>> by_options;
    for (const std::string& id : group.entries) {
      if (const auto entry = parse_pytest_entry(id)) {
        by_options[entry->option_words()].push_back(id);
      } else {
        report(id, entry.error().message);
      }
    }
    for (const auto& [options, entries] : by_options) {
      collect_together(runner, group.command, options, entries);
    }
  }

  void collect_together(const Runner& runner, const Command& command, std::vector<std::string> arguments,
                        const std::vector<std::string>& entries) {
    const bool filtered = !arguments.empty();
    std::set<std::string> paths;
    std::vector<std::pair<std::string, std::string>> wanted;  // entries and their targets
    for (const std::string& id : entries) {
      for (const std::string& target : parse_pytest_entry(id).value_or(PytestEntry{}).targets) {
        if (std::error_code error;
            std::filesystem::exists(std::filesystem::path(command.dir) / target_path(target), error)) {
          paths.insert(target_path(target));
          wanted.emplace_back(id, target);
        } else {
          report(id, fmt::format("there is no {} in {}", target_path(target), runner.dir));
        }
      }
    }
    // Some versions of pytest drop tests of a folder when a path inside it is named too.
    std::ranges::copy_if(paths, std::back_inserter(arguments), [&](const std::string& path) {
      auto outer = std::filesystem::path(path).parent_path();
      while (outer.has_relative_path() && !paths.contains(outer.string())) {
        outer = outer.parent_path();
      }
      return !outer.has_relative_path() && (path == "." || !paths.contains("."));
    });
    auto collection = paths.empty() ? PytestCollection{} : collect_pytest(command, arguments, entries);
    if (!collection) {
      m_findings.push_back({Rule::unknown_test, Severity::error, runner.where,
                            "this runner's tests cannot be collected: " + collection.error().message});
      return;
    }
    std::ranges::sort(collection->cases);
    for (const auto& [id, target] : wanted) {
      check_target(*collection, id, target, filtered);
    }
    m_cases.insert(m_cases.end(), collection->cases.begin(), collection->cases.end());
  }

  void check_target(const PytestCollection& collection, const std::string& id, const std::string& target,
                    bool filtered) {
    constexpr size_t k_most_compared = 2000;
    const auto touches = [&](const PytestCollection::Trouble& trouble) {
      return lies_within(trouble.path, target) || lies_within(target, trouble.path);
    };
    const auto broken = std::ranges::find_if(collection.broken, touches);
    const auto skipped = std::ranges::find_if(collection.skipped, touches);
    if (broken != collection.broken.end()) {
      report(id, fmt::format("pytest cannot collect {}: {}", broken->path, broken->reason));
    } else if (sorted_within(collection.cases, target, 1).empty() && skipped != collection.skipped.end()) {
      report(id,
             fmt::format("not checked, because {} skips itself on this machine: {}", skipped->path,
                         skipped->reason),
             Severity::warning);
    } else if (sorted_within(collection.cases, target, 1).empty()) {
      const auto neighbours = sorted_within(collection.cases, target_path(target), k_most_compared);
      report(id, filtered ? fmt::format("pytest has no test in '{}' that this entry's options select", target)
                          : fmt::format("pytest has no test '{}'{}", target,
                                        did_you_mean(nearest_names(target, neighbours))));
    }
    const bool in_full = broken == collection.broken.end() && skipped == collection.skipped.end();
    m_in_full.try_emplace(id, true).first->second &= in_full;
  }

  // Only where every entry that could hold the name was collected in full.
  void check_inner_waivers() {
    std::ranges::sort(m_cases);
    for (const Waiver& waiver : m_index.catalog().waivers.all()) {
      const auto holders = m_index.holders(waiver.test);
      const auto is_known = [&](const Holder& holder) { return !holder.whole() && m_in_full[holder.entry]; };
      if (!holders.empty() && std::ranges::all_of(holders, is_known) &&
          sorted_within(m_cases, waiver.test, 1).empty()) {
        const auto neighbours = sorted_within(m_cases, target_path(waiver.test), m_cases.size());
        m_findings.push_back(
            {Rule::dead_waiver, Severity::error, waiver.where,
             fmt::format("pytest collects no '{}' from '{}'{}", waiver.test, holders.front().entry,
                         did_you_mean(nearest_names(waiver.test, neighbours)))});
      }
    }
  }

  const Project& m_project;
  const TestIndex& m_index;
  std::vector<std::string> m_cases;
  std::map<std::string, bool> m_in_full;  // for each entry, whether pytest could collect all of it
  std::set<std::pair<const Entry*, std::string>> m_said;
  Findings m_findings;
};

}  // namespace

Findings check_collection(const Project& project, const TestIndex& index) {
  return CollectionChecker(project, index).check();
}

}  // namespace proctor
