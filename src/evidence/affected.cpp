#include "evidence/affected.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace proctor {
namespace {

bool lies_in_folder(std::string_view path, const std::string& folder) {
  return is_root_or_above(folder) ? !is_at_or_below(path, folder == "." ? ".." : folder + "/..")
                                  : is_at_or_below(path, folder);
}

// True if the path may have appeared since the test ran. A change that ends in "/" is about a folder's names.
bool may_have_appeared(const std::string& path, std::span<const FileDifference> changes) {
  return std::ranges::any_of(changes, [&](const FileDifference& change) {
    return change.path == parent_path(path) + "/" ||
           (change.kind == FileDifference::Kind::added && is_at_or_below(change.path, path));
  });
}

// A path that is not new can only be edited, which changes neither its kind nor the names in its folder.
std::optional<Dependence::Kind> contact(const ObservedPath& seen, const AskedPath& asked, bool may_be_new) {
  using Kind = Dependence::Kind;
  const std::string& name = asked.missing ? *asked.missing : asked.path;
  if (seen.use == ObservedPath::Use::made || seen.use == ObservedPath::Use::replaced) {
    return std::nullopt;
  }
  if (seen.use == ObservedPath::Use::listed) {
    const bool holds_it = may_be_new && !is_root_or_above(name) && seen.path == parent_path(name);
    return holds_it || (!asked.missing && asked.is_folder && lies_in_folder(seen.path, name)) ||
                   (asked.missing && lies_in_folder(seen.path, asked.path))
               ? std::optional(Kind::lists)
               : std::nullopt;
  }
  if (asked.missing) {
    return seen.path == name || is_at_or_below(seen.path, asked.path) ? std::optional(Kind::looks_for)
                                                                      : std::nullopt;
  }
  if (seen.path != name && !(asked.is_folder && lies_in_folder(seen.path, name))) {
    return std::nullopt;
  }
  if (seen.use != ObservedPath::Use::examined) {
    return Kind::reads;
  }
  return may_be_new || asked.is_folder ? std::optional(Kind::looks_for) : std::nullopt;
}

std::optional<Dependence> observed_dependence(const LastObservation& seen, std::span<const AskedPath> paths) {
  std::optional<Dependence> found;
  for (const AskedPath& asked : paths) {
    const bool may_be_new = asked.missing || may_have_appeared(asked.path, seen.changes);
    for (const ObservedPath& one : seen.paths) {
      const auto kind = contact(one, asked, may_be_new);
      // A file in a folder says more than the folder itself.
      if (kind && (!found || *kind < found->kind || (*kind == found->kind && found->path == asked.path))) {
        found = {*kind, one.path};
      }
    }
  }
  if (found) {
    // The test cannot have read what did not exist then.
    const auto change = std::ranges::find(seen.changes, found->path, &FileDifference::path);
    if (change != seen.changes.end() && change->kind == FileDifference::Kind::added) {
      found->kind = Dependence::Kind::looks_for;
    }
    found->reason = found->kind == Dependence::Kind::reads       ? "reads " + found->path
                    : found->kind == Dependence::Kind::looks_for ? "looks for " + found->path
                                                                 : "lists " + found->path + "/";
  }
  return found;
}

}  // namespace

std::string_view to_string(Dependence::Kind kind) {
  switch (kind) {
    case Dependence::Kind::reads:
      return "reads";
    case Dependence::Kind::looks_for:
      return "looks_for";
    case Dependence::Kind::lists:
      return "lists";
    case Dependence::Kind::through_step:
      return "through_step";
    case Dependence::Kind::outdated:
      return "outdated";
    case Dependence::Kind::whole_inputs:
      break;
  }
  return "whole_inputs";
}

const AskedPath* DependenceFinder::first_input(const StageDefinition& stage) {
  const auto [known, is_new] = m_first_inputs.try_emplace(&stage, nullptr);
  if (is_new) {
    const InputSelector selector(m_catalog, stage);
    const auto found = std::ranges::find_if(m_paths, [&](const AskedPath& asked) {
      return selector.includes(!asked.is_folder               ? asked.path
                               : is_root_or_above(asked.path) ? "/"
                                                              : asked.path + "/");
    });
    known->second = found == m_paths.end() ? nullptr : &*found;
  }
  return known->second;
}

// A step that declares no outputs passes on all its inputs.
std::optional<Dependence> DependenceFinder::through_steps(const StageDefinition& stage,
                                                          std::span<const ObservedPath> seen) {
  for (const StageDefinition* step : definitions_within_reach(m_catalog, stage)) {
    const AskedPath* input = step->is_step() ? first_input(*step) : nullptr;
    if (input == nullptr) {
      continue;
    }
    if (!step->outputs) {
      return Dependence{Dependence::Kind::through_step, input->path,
                        fmt::format("needs {}, which declares no outputs", step->name)};
    }
    const auto made = std::ranges::find_if(seen, [&](const ObservedPath& one) {
      return std::ranges::any_of(*step->outputs,
                                 [&](const std::string& output) { return is_at_or_below(one.path, output); });
    });
    if (made != seen.end()) {
      return Dependence{Dependence::Kind::through_step, input->path,
                        fmt::format("reads what {} makes", step->name)};
    }
  }
  return std::nullopt;
}

std::string DependenceFinder::why_whole_inputs(const StageDefinition& stage,
                                               const LastObservation& seen) const {
  if (!observes(m_catalog, stage)) {
    return stage.is_step() ? "is a step, which is never observed" : "is in a stage without 'observe'";
  }
  if (seen.miss) {
    return fmt::format("is no longer observed, because reuse missed its failure in run {}", seen.miss->run);
  }
  return seen.observation_doubt.empty() ? "has no observation yet"
                                        : "could not be observed, because " + seen.observation_doubt;
}

std::optional<Dependence> DependenceFinder::find(const StageDefinition& stage, const LastObservation& seen) {
  const AskedPath* input = first_input(stage);
  if (!seen.run || seen.miss) {
    return input == nullptr ? std::nullopt
                            : std::optional(Dependence{Dependence::Kind::whole_inputs, input->path,
                                                       why_whole_inputs(stage, seen)});
  }
  if (auto observed = observed_dependence(seen, m_paths)) {
    return observed;
  }
  if (auto made = through_steps(stage, seen.paths)) {
    return made;
  }
  // After a change, the test may read what it did not before.
  if (input != nullptr && seen.reach == Reach::reached) {
    return Dependence{Dependence::Kind::outdated, input->path,
                      fmt::format("another change has reached it since run {}", *seen.run)};
  }
  return std::nullopt;
}

}  // namespace proctor
