#include "plan/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/conventions.hpp"
#include "plan/dead_patterns.hpp"
#include "plan/hardware_names.hpp"

namespace proctor {
namespace {

using Predicate = std::function<bool(const StageDefinition&)>;

bool is_post_merge(const StageDefinition& stage) {
  return stage.phase == Phase::post_merge;
}
bool is_pre_merge_multi_gpu(const StageDefinition& stage) {
  return stage.is_multi_gpu() && !is_post_merge(stage);
}

bool has_any_gpu_type(const StageDefinition& stage, const std::vector<std::string>& types) {
  return types.empty() ||
         std::ranges::any_of(types, [&](const std::string& type) { return has_gpu_type(stage, type); });
}

bool has_any_backend(const StageDefinition& stage, const std::vector<std::string>& backends) {
  return backends.empty() || stage.backend.empty() || stage.backend == k_generic_backend ||
         any_wildcard_matches(backends, stage.backend, Case::ignored);
}

class Selector {
 public:
  Selector(const Catalog& catalog, const SelectionFlags& flags, const std::vector<std::string>& changed,
           Diagnostics& diagnostics)
      : m_catalog(catalog), m_flags(flags), m_changed(changed), m_diagnostics(diagnostics) {
    m_selection.choices.resize(catalog.stages.size());
  }

  Selection select() && {
    if (!m_flags.tests.empty() && !m_flags.names_stages()) {
      std::ranges::fill(m_selection.choices, Choice{"--test", true});
      exclude_named();
      return std::move(m_selection);
    }
    add([](const auto& stage) { return !stage.is_multi_gpu() && !is_post_merge(stage); }, {"pre-merge"});
    add_for_changes();
    apply_switches();
    filter_by_gpu_type();
    filter_by_backend();
    narrow_for_changes();
    keep([](const auto& stage) { return !stage.on_demand; });
    if (!m_flags.stage_list.empty()) {
      m_selection.notes.clear();
      keep([](const auto&) { return false; });
    }
    add_named("--stage-list", m_flags.stage_list);
    add_named("--extra-stage", m_flags.extra_stage);
    exclude_named();
    return std::move(m_selection);
  }

 private:
  const StageDefinition& definition(size_t stage) const {
    return m_catalog.definition_of(m_catalog.stages[stage]);
  }

  bool matches(const std::vector<std::string>& patterns, size_t stage) const {
    return matches_stage(m_catalog, m_catalog.stages[stage], patterns);
  }

  void choose(size_t stage, const Choice& choice) {
    auto& current = m_selection.choices[stage];
    if (!current || (choice.asked && !current->asked) || choice.named) {
      current = choice;
    }
  }

  bool choose_matching(const std::string& pattern, const Choice& choice) {
    const std::vector<std::string> patterns{pattern};
    bool found = false;
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      if (matches(patterns, stage)) {
        choose(stage, choice);
        found = true;
      }
    }
    return found;
  }

  void add(const Predicate& wanted, const Choice& choice) {
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      if (wanted(definition(stage))) {
        choose(stage, choice);
      }
    }
  }

  // Deselects the stages that are not wanted. If `flag` is given, the remaining stages count as asked for by
  // it.
  void keep(const Predicate& wanted, const std::string& flag = "") {
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      auto& choice = m_selection.choices[stage];
      if (choice && !wanted(definition(stage))) {
        choice.reset();
      } else if (choice && !flag.empty()) {
        *choice = {choice->reason + ", " + flag, true};
      }
    }
  }

  const std::string* first_changed(const std::vector<std::string>& patterns) const {
    const auto found = std::ranges::find_if(
        m_changed, [&](const std::string& path) { return any_wildcard_matches(patterns, path); });
    return found == m_changed.end() ? nullptr : &*found;
  }

  void add_for_changes() {
    const ChangeRules& rules = m_catalog.config.policy.changes;
    if (const std::string* path = first_changed(rules.multi_gpu)) {
      add(is_pre_merge_multi_gpu, {fmt::format("{} changed (multi_gpu)", *path)});
    }
    for (const ChangeRules::Add& rule : rules.add) {
      const std::string* path = first_changed(rule.paths);
      for (const std::string& pattern : path != nullptr ? rule.stages : std::vector<std::string>{}) {
        if (!choose_matching(pattern, {fmt::format("{} changed ({})", *path, to_string(rule.where))})) {
          m_diagnostics.error(rule.where, explain_dead_stage_pattern(m_catalog, pattern));
        }
      }
    }
  }

  void apply_switches() {
    if (m_flags.post_merge) {
      add([](const auto& stage) { return stage.is_multi_gpu() || is_post_merge(stage); },
          {"--post-merge", true});
    }
    if (m_flags.skip_test) {
      keep([](const auto& stage) { return stage.is_step() || contains(stage.name, k_sanity_check_keyword); },
           "--skip-test");
    }
    if (m_flags.add_multi_gpu) {
      add(is_pre_merge_multi_gpu, {"--add-multi-gpu-test", true});
    }
    if (m_flags.only_multi_gpu) {
      keep([](const auto&) { return false; });
      add(
          [&](const auto& stage) {
            return stage.is_multi_gpu() && is_post_merge(stage) == m_flags.post_merge;
          },
          {"--only-multi-gpu-test", true});
    }
    if (m_flags.disable_multi_gpu) {
      keep(std::not_fn(is_pre_merge_multi_gpu));
    }
  }

  bool any_chosen(const Predicate& wanted) const {
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      if (m_selection.choices[stage] && !definition(stage).on_demand && wanted(definition(stage))) {
        return true;
      }
    }
    return false;
  }

  // Warns if the stages that `wanted` accepts are all outside the selection.
  void warn_if_unselected(const char* flag, const char* noun, const std::string& item,
                          const Predicate& wanted) {
    if (!m_flags.stage_list.empty() || any_chosen(wanted)) {
      return;
    }
    std::set<std::string> switches;
    std::string by_name;
    for (const StageDefinition& stage : m_catalog.definitions) {
      if (!wanted(stage)) {
        continue;
      }
      if (const std::string adding = flag_that_selects(stage, m_flags); !contains(adding, " ")) {
        switches.insert(adding);
      } else if (by_name.empty()) {
        by_name = adding;
      }
    }
    m_diagnostics.warning({}, fmt::format("{}: no selected stage has the {} '{}'; add {}", flag, noun, item,
                                          switches.empty() ? by_name : *switches.begin()));
  }

  void filter_by_gpu_type() {
    for (const std::string& type : checked_gpu_types(m_catalog, m_flags.gpu_type, m_diagnostics)) {
      warn_if_unselected("--gpu-type", "GPU type", type,
                         [&](const auto& stage) { return has_gpu_type(stage, type); });
    }
    if (const auto types = list_items(m_flags.gpu_type); !types.empty()) {
      keep([&](const auto& stage) { return has_any_gpu_type(stage, types); }, "--gpu-type");
    }
  }

  void filter_by_backend() {
    std::set<std::string> distinct;
    std::ranges::transform(m_catalog.definitions, std::inserter(distinct, distinct.end()),
                           &StageDefinition::backend);
    distinct.erase("");
    const auto backends = list_items(m_flags.test_backend);
    for (const std::string& backend : backends) {
      const auto is_it = [&](const std::string& name) {
        return wildcard_match(backend, name, Case::ignored);
      };
      if (std::ranges::any_of(distinct, is_it)) {
        warn_if_unselected("--test-backend", "backend", backend,
                           [&](const auto& stage) { return is_it(stage.backend); });
      } else {
        m_diagnostics.error({}, fmt::format("--test-backend: no stage has the backend '{}'{}", backend,
                                            suggestion(backend, {distinct.begin(), distinct.end()})));
      }
    }
    if (!backends.empty()) {
      keep([&](const auto& stage) { return has_any_backend(stage, backends); }, "--test-backend");
    }
  }

  // Applies the first `only` rule whose paths match every changed file.
  void narrow_for_changes() {
    const auto& rules = m_catalog.config.policy.changes.only;
    const auto rule = std::ranges::find_if(rules, [&](const ChangeRules::Only& candidate) {
      return std::ranges::all_of(
          m_changed, [&](const std::string& path) { return any_wildcard_matches(candidate.paths, path); });
    });
    if (m_changed.empty() || m_flags.disable_narrowing || rule == rules.end()) {
      return;
    }
    // The stage that such a pattern was meant to keep may be among those that the rule would remove.
    for (const std::string& pattern : rule->keep.value_or(std::vector<std::string>{})) {
      if (!matches_some_stage(m_catalog, pattern)) {
        m_selection.notes.push_back(fmt::format("No stage is left out, because no stage matches '{}' ({})",
                                                pattern, to_string(rule->where)));
        return;
      }
    }
    size_t removed = 0;
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      auto& choice = m_selection.choices[stage];
      const bool unwanted = (rule->keep && !matches(*rule->keep, stage)) || matches(rule->drop, stage);
      if (choice && !choice->asked && unwanted) {
        choice.reset();
        removed += definition(stage).on_demand ? 0 : 1;
      }
    }
    if (removed > 0) {
      m_selection.notes.push_back(fmt::format("{} left out: only {} changed ({})", counted(removed, "stage"),
                                              join_some(rule->paths, 3), to_string(rule->where)));
    }
  }

  void add_named(const char* flag, const std::vector<std::string>& values) {
    for (const std::string& item : list_items(values)) {
      const Choice choice{fmt::format("{} {}", flag, item), true, !contains(item, "*")};
      if (!choose_matching(item, choice)) {
        m_diagnostics.error(
            {}, fmt::format("{}: no stage matches '{}'{}", flag, item, stage_hint(m_catalog, item)));
      }
    }
  }

  void exclude_named() {
    const auto patterns = list_items(m_flags.exclude_stage);
    for (const std::string& pattern : patterns) {
      if (!matches_some_stage(m_catalog, pattern)) {
        m_diagnostics.error({}, fmt::format("--exclude-stage: no stage matches '{}'{}", pattern,
                                            stage_hint(m_catalog, pattern)));
      }
    }
    for (size_t stage = 0; !patterns.empty() && stage < m_catalog.stages.size(); ++stage) {
      if (matches(patterns, stage)) {
        m_selection.choices[stage].reset();
      }
    }
  }

  const Catalog& m_catalog;
  const SelectionFlags& m_flags;
  const std::vector<std::string>& m_changed;
  Diagnostics& m_diagnostics;
  Selection m_selection;
};

}  // namespace

Selection select_stages(const Catalog& catalog, const SelectionFlags& flags,
                        const std::vector<std::string>& changed_paths, Diagnostics& diagnostics) {
  return Selector(catalog, flags, changed_paths, diagnostics).select();
}

bool passes_filters(const StageDefinition& stage, const SelectionFlags& flags) {
  return has_any_gpu_type(stage, list_items(flags.gpu_type)) &&
         has_any_backend(stage, list_items(flags.test_backend));
}

bool matches_stage(const Catalog& catalog, const Stage& stage, const std::vector<std::string>& patterns) {
  return any_wildcard_matches(patterns, stage.name) ||
         any_wildcard_matches(patterns, catalog.definition_of(stage).name);
}

bool is_excluded_stage(const Catalog& catalog, const Stage& stage, const SelectionFlags& flags) {
  return matches_stage(catalog, stage, list_items(flags.exclude_stage));
}

std::string flag_that_selects(const StageDefinition& stage, const SelectionFlags& flags) {
  const bool switches_apply = !stage.on_demand && passes_filters(stage, flags) && flags.stage_list.empty() &&
                              !flags.skip_test && !flags.only_multi_gpu;
  if (switches_apply && is_post_merge(stage) && !flags.post_merge) {
    return "--post-merge";
  }
  if (switches_apply && is_pre_merge_multi_gpu(stage) && !flags.disable_multi_gpu) {
    return "--add-multi-gpu-test";
  }
  return "--extra-stage " + quote_word(stage.name);
}

std::vector<std::string> checked_gpu_types(const Catalog& catalog, const std::vector<std::string>& values,
                                           Diagnostics& diagnostics) {
  auto types = list_items(values);
  std::erase_if(types, [&](const std::string& type) {
    const bool is_unknown = std::ranges::none_of(
        catalog.definitions, [&](const StageDefinition& stage) { return has_gpu_type(stage, type); });
    if (is_unknown) {
      diagnostics.error({}, fmt::format("--gpu-type: no stage has the GPU type '{}'{}", type,
                                        gpu_type_hint(catalog, type)));
    }
    return is_unknown;
  });
  return types;
}

}  // namespace proctor
