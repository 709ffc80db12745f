#include "app/collect_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "agent/frameworks/discovery.hpp"
#include "agent/frameworks/frameworks.hpp"
#include "agent/test_environment.hpp"
#include "base/suggest.hpp"
#include "check/lint.hpp"
#include "executor/common/request_builder.hpp"
#include "plan/pytest_entry.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

class CollectionChecker {
 public:
  CollectionChecker(const Project& project, const TestIndex& index) : m_project(project), m_index(index) {}

  Findings check() && {
    for (const auto& [key, group] : groups()) {
      check_group(*key.first, group);
    }
    check_case_waivers();
    // A file that cannot be collected, or that skips itself here, may hold what a rule matches.
    if (m_is_complete) {
      std::ranges::move(lint_collected_resources(m_index, m_traits), std::back_inserter(m_findings));
    }
    m_secrets.merge(visible_secrets({}, m_index.catalog().config.policy.secrets));
    const SecretMask mask(m_secrets);
    for (auto& finding : m_findings) {
      finding.message = mask.apply(finding.message);
    }
    return std::move(m_findings);
  }

 private:
  // How an entry's cases were listed.
  struct Listed {
    std::string framework;
    bool in_full = true;
  };
  using Groups = std::map<std::pair<const Runner*, Environment>, EntryGroup>;

  Groups groups() const {
    const Catalog& catalog = m_index.catalog();
    const StageDefinition no_stage;
    Groups found;
    const auto add = [&](const std::string& id, const StageDefinition& stage, const Runner& runner) {
      EntryGroup& group = found[{&runner, stage.env}];
      if (group.entries.empty()) {
        group.command = base_command(m_project.root, stage, runner);
        group.folder = runner.dir;
        group.runner_variables = runner_variables(stage, runner);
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

  void check_group(const Runner& runner, const EntryGroup& group) {
    EntryGroup prepared = group;
    for (const ResourceRule& rule : m_index.catalog().config.project.resources) {
      if (!rule.marker.empty() && std::ranges::count(prepared.markers, rule.marker) == 0) {
        prepared.markers.push_back(rule.marker);
      }
    }
    const auto folders = lend_folders(prepared.command, group.runner_variables);
    const SuiteListing suite =
        folders ? framework_of(runner.kind).list(prepared) : SuiteListing{{{"", folders.error().message}}};
    const SecretMask mask(visible_secrets(group.command.env, m_index.catalog().config.policy.secrets));
    for (const std::string& id : suite.cases) {
      // A waiver may name a case by its real id, or by the one that reports show.
      if (std::string masked = mask.with_names(id); masked != id) {
        m_cases.push_back(std::move(masked));
      }
    }
    m_secrets.merge(secrets_among(group.command.env, m_index.catalog().config.policy.secrets));
    for (const SuiteListing::Problem& problem : suite.problems) {
      if (problem.entry.empty()) {
        m_findings.push_back({Rule::unknown_test, problem.severity, runner.where, problem.message});
        continue;
      }
      for (const auto& listing : m_index.listings(problem.entry)) {
        if (m_reported.emplace(listing.entry, problem.message).second) {
          m_findings.push_back({Rule::unknown_test, problem.severity, listing.where(), problem.message});
        }
      }
    }
    m_cases.insert(m_cases.end(), suite.cases.begin(), suite.cases.end());
    m_traits.insert(m_traits.end(), suite.traits.begin(), suite.traits.end());
    m_is_complete =
        m_is_complete && std::ranges::count(suite.problems, "", &SuiteListing::Problem::entry) == 0;
    for (const auto& [entry, in_full] : suite.listed_in_full) {
      m_listed.try_emplace(entry, Listed{runner.kind.name}).first->second.in_full &= in_full;
      m_is_complete = m_is_complete && in_full;
    }
  }

  // Finds waivers that name a case which does not exist. A waiver is checked only if every entry that could
  // hold its case was listed in full.
  void check_case_waivers() {
    std::ranges::sort(m_cases);
    const auto is_listed = [&](const auto& owner) {
      const auto found = m_listed.find(owner.entry);
      return !owner.whole() && found != m_listed.end() && found->second.in_full;
    };
    for (const Waiver& waiver : m_index.catalog().waivers.all()) {
      const auto owners = m_index.entry_matches(waiver.test);
      if (!owners.empty() && std::ranges::all_of(owners, is_listed) &&
          sorted_cases_within(m_cases, waiver.test, 1).empty()) {
        const std::string& entry = owners.front().entry;
        const auto neighbours = sorted_cases_within(m_cases, target_path(waiver.test), m_cases.size());
        m_findings.push_back(
            {Rule::dead_waiver, Severity::error, waiver.where,
             fmt::format("{} collects no '{}' from '{}'{}", m_listed.at(entry).framework, waiver.test, entry,
                         did_you_mean(nearest_names(waiver.test, neighbours)))});
      }
    }
  }

  const Project& m_project;
  const TestIndex& m_index;
  std::vector<std::string> m_cases;
  std::vector<CaseTraits> m_traits;
  bool m_is_complete = true;
  std::map<std::string, Listed> m_listed;  // by entry
  std::set<std::pair<const Entry*, std::string>> m_reported;
  SecretValues m_secrets;
  Findings m_findings;
};

}  // namespace

Findings check_collection(const Project& project, const TestIndex& index) {
  return CollectionChecker(project, index).check();
}

}  // namespace proctor
