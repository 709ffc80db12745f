#include "app/inspect/check_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "evidence/stage_inputs.hpp"
#include "git/work_tree.hpp"
#include "inputs/checkout.hpp"
#include "process/file_stamp.hpp"

namespace proctor {
namespace {

void check_only_patterns(const Project& project, const Catalog& catalog, Findings& findings) {
  std::vector<const InputRules*> narrowed{&catalog.config.project.inputs};
  for (const StageDefinition& stage : catalog.definitions) {
    narrowed.push_back(&stage.inputs);
  }
  std::erase_if(narrowed, [](const InputRules* rules) { return rules->only.empty(); });
  if (narrowed.empty()) {
    return;
  }
  const auto checkout =
      Checkout::read({project.root, project.state, {}, all_outputs(catalog), project.untrusted, false});
  if (!checkout) {
    return;
  }
  std::map<std::string, bool> matches;
  for (const InputRules* rules : narrowed) {
    for (const std::string& pattern : rules->only) {
      const auto [known, is_new] = matches.try_emplace(pattern);
      if (is_new) {
        known->second = std::ranges::any_of((*checkout)->snapshot()->files, [&](const InputFile& file) {
          return input_pattern_matches(pattern, file.path);
        });
      }
      if (!known->second) {
        findings.push_back(
            {Rule::unmatched_input, Severity::warning, rules->where,
             fmt::format(
                 "'{}' in 'only' matches no input file, so it never makes a test run again; write a path "
                 "from the project's root that git does not ignore, with * as the only wildcard",
                 pattern)});
      }
    }
  }
}

void check_outputs(const Project& project, const Catalog& catalog, Findings& findings) {
  const auto outputs = all_outputs(catalog);
  const auto tracked = outputs.empty()
                           ? std::vector<std::string>{}
                           : tracked_files_in(project.root, outputs).value_or(std::vector<std::string>{});
  for (const StageDefinition& step : catalog.definitions) {
    for (const std::string& output : step.outputs.value_or(std::vector<std::string>{})) {
      // Such a file only keeps an empty folder in git.
      const auto file = std::ranges::find_if(tracked, [&](const std::string& path) {
        return is_within(path, output) && !path.ends_with("/.gitignore") && !path.ends_with("/.gitkeep");
      });
      if (file != tracked.end()) {
        findings.push_back(
            {Rule::unsafe_output, Severity::warning, step.where,
             fmt::format("git tracks '{}', so it is an input, and is not kept as an output of '{}'; "
                         "name only what the step makes",
                         *file, step.name)});
      }
    }
    if (const auto alone = check_outputs_are_own(catalog, step); !alone) {
      findings.push_back(
          {Rule::unsafe_output, Severity::warning, step.where,
           fmt::format("the outputs of '{}' are never kept, because {}; give each step its own folder",
                       step.name, alone.error().message)});
    }
  }
}

}  // namespace

Findings check_inputs(const Project& project, const Catalog& catalog) {
  Findings findings;
  check_only_patterns(project, catalog, findings);
  check_outputs(project, catalog, findings);
  return findings;
}

}  // namespace proctor
