#pragma once

// Says which tests a change to some paths would reach.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "evidence/explain_reuse.hpp"
#include "evidence/stage_inputs.hpp"

namespace proctor {

// A path that may be edited, added or removed. Its names are written as in ObservedPath.
struct AskedPath {
  std::string path;
  bool is_folder = false;
  // Unless the path exists, the first name on the way to it that is missing or is no folder.
  std::optional<std::string> missing;
};

struct Dependence {
  enum class Kind {
    // The test was seen to do this.
    reads,
    looks_for,
    lists,
    // It was not, but the path may matter to it all the same.
    through_step,
    outdated,
    whole_inputs,
  };

  Kind kind = Kind::reads;
  std::string path;
  std::string reason;  // such as "reads lib/a.py"

  bool is_observed() const { return kind <= Kind::lists; }
};

std::string_view to_string(Dependence::Kind kind);

class DependenceFinder {
 public:
  // The catalog must outlive this object.
  DependenceFinder(const Catalog& catalog, std::vector<AskedPath> paths)
      : m_catalog(catalog), m_paths(std::move(paths)) {}

  // Returns the most certain way in which the test depends on one of the paths, if it does.
  std::optional<Dependence> find(const StageDefinition& stage, const LastObservation& seen);

 private:
  const AskedPath* first_input(const StageDefinition& stage);
  std::optional<Dependence> through_steps(const StageDefinition& stage, std::span<const ObservedPath> seen);
  std::string why_whole_inputs(const StageDefinition& stage, const LastObservation& seen) const;

  const Catalog& m_catalog;
  std::vector<AskedPath> m_paths;
  std::map<const StageDefinition*, const AskedPath*> m_first_inputs;
};

}  // namespace proctor
