#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "catalog/catalog.hpp"
#include "evidence/input_files.hpp"

namespace proctor {

// True if the pattern matches the path, or a folder that holds it.
bool input_pattern_matches(std::string_view pattern, std::string_view path);

// Says which paths are inputs of a stage. It unites the stage's rules with those of the stages that it needs,
// in every version of the settings that the catalog holds.
class InputSelector {
 public:
  InputSelector(const Catalog& catalog, const StageDefinition& stage);

  // A path that ends in a slash is a folder, and the answer says whether it could hold an input. The
  // project's root and the folders above it are all written "/".
  bool includes(std::string_view path) const;
  // Patterns of the names of variables.
  const std::set<std::string>& variables() const { return m_variables; }
  const std::set<std::vector<std::string>>& probes() const { return m_probes; }

 private:
  friend class StageInputs;

  struct Rule {
    std::vector<std::string> only;
    std::vector<std::string> ignore;
    // Sorted paths that are no inputs.
    std::vector<std::string> own_files;

    bool includes(std::string_view path) const;
    bool may_include_in(std::string_view folder) const;
    bool operator<(const Rule& other) const;
  };

  void add(const InputSettings& settings, const StageDefinition& stage);

  std::set<Rule> m_rules;
  std::set<std::string> m_variables;
  std::set<std::vector<std::string>> m_probes;
};

// The input files of each stage in one snapshot. Stages with the same rules share one set.
class StageInputs {
 public:
  StageInputs(const Catalog& catalog, std::shared_ptr<const Snapshot> snapshot)
      : m_catalog(catalog), m_snapshot(std::move(snapshot)) {}

  const InputSelector& selector(const StageDefinition& stage) { return state_of(stage).selector; }
  // Fails if the content of an input could not be established.
  const Result<InputFiles>& files(const StageDefinition& stage);
  // Returns the first of `changes` that touches the stage's inputs. Between calls, `changes` may only grow at
  // its end, and only the new ones are looked at.
  const std::optional<std::string>& first_change(const StageDefinition& stage,
                                                 const std::vector<std::string>& changes);

 private:
  struct State {
    InputSelector selector;
    const Result<InputFiles>* files = nullptr;
    size_t changes_seen = 0;
    std::optional<std::string> first_change;
  };

  State& state_of(const StageDefinition& stage);
  Result<InputFiles> select(const InputSelector& selector) const;

  const Catalog& m_catalog;
  std::shared_ptr<const Snapshot> m_snapshot;
  std::map<const StageDefinition*, State> m_stages;
  std::map<std::set<InputSelector::Rule>, Result<InputFiles>> m_sets;
};

// The stage and all that it needs, directly or not.
std::set<const StageDefinition*> definitions_within_reach(const Catalog& catalog,
                                                          const StageDefinition& stage);

// The outputs of all the catalog's steps.
std::vector<std::string> all_outputs(const Catalog& catalog);
// The outputs of the stage itself and of the steps that it needs, directly or not.
std::vector<std::string> outputs_within_reach(const Catalog& catalog, const StageDefinition& stage);

// Fails if another step makes some of the same paths, and neither needs the other. A copy of them could then
// hold what the other step made from other inputs.
Result<> check_outputs_are_own(const Catalog& catalog, const StageDefinition& step);

// The steps within the stage's reach that do not say what they make.
std::vector<const StageDefinition*> steps_without_outputs(const Catalog& catalog,
                                                          const StageDefinition& stage);

// True for a file from which Proctor reads the catalog, in some version of the settings.
bool is_own_file(const Catalog& catalog, const std::string& path);

// True if all versions of the settings have `observe` for the stage. A step is never observed.
bool observes(const Catalog& catalog, const StageDefinition& stage);

// The shortest `reuse_days` of all versions of the settings.
int reuse_days(const Catalog& catalog);

}  // namespace proctor
