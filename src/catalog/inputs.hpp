#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

class YamlValue;

inline constexpr int k_default_reuse_days = 7;

// An `inputs` section, of the project or of a stage. The patterns are paths from the project's root.
struct InputRules {
  std::vector<std::string> only;  // if empty, nothing is narrowed
  std::vector<std::string> ignore;
  std::vector<std::string> env;  // patterns of variables' names
  std::vector<std::string> probe;
  std::optional<bool> observe;  // if a stage does not say, the project decides
  Location where;
};

// All that one version of a project's files says about inputs.
struct InputSettings {
  struct OfStage {
    InputRules rules;
    bool only_gates = false;         // a step with `outputs: []`
    std::vector<std::string> needs;  // names of definitions
  };

  InputRules project;
  std::map<std::string, OfStage> stages;  // by the definition's name
  std::vector<std::string> own_files;     // the files from which Proctor read the catalog, sorted
  int reuse_days = k_default_reuse_days;
};

InputRules read_input_rules(const YamlValue& value);
// Returns paths from the project's root, in their shortest form.
std::vector<std::string> read_outputs(const YamlValue& value);

}  // namespace proctor
