#include "plan/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/conventions.hpp"
#include "plan/dead_patterns.hpp"

namespace proctor {
namespace {

using Predicate = std::function<bool(const StageDefinition&)>;

bool is_post_merge(const StageDefinition& stage) {
  return stage.phase == Phase::post_merge;
}
bool is_pre_merge_multi_gpu(const StageDefinition& stage) {
  return stage.is_multi_gpu() && !is_post_merge(stage);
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
    return std::move(m_selection);
  }

 private:
  const StageDefinition& definition(size_t stage) const {
    return m_catalog.definition_of(m_catalog.stages[stage]);
  }

  bool matches(const std::vector<std::string>& patterns, size_t stage) const {
    return any_wildcard_matches(patterns, m_catalog.stages[stage].name) ||
           any_wildcard_matches(patterns, definition(stage).name);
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

  // Returns the flag's items. Reports each item that does not match the `property` of any stage.
  std::vector<std::string> checked_items(const char* flag, const std::vector<std::string>& values,
                                         std::string StageDefinition::*property, const char* noun) {
    std::set<std::string> distinct;
    for (const StageDefinition& stage : m_catalog.definitions) {
      distinct.insert(stage.*property);
    }
    distinct.erase("");
    const std::vector<std::string> known(distinct.begin(), distinct.end());
    auto items = list_items(values);
    for (const std::string& item : items) {
      if (std::ranges::none_of(
              known, [&](const std::string& name) { return wildcard_match(item, name, Case::ignored); })) {
        m_diagnostics.error(
            {}, fmt::format("{}: no stage has the {} '{}'{}", flag, noun, item, suggestion(item, known)));
      } else if (m_flags.stage_list.empty() && !any_chosen([&](const auto& stage) {
                   return wildcard_match(item, stage.*property, Case::ignored);
                 })) {
        m_diagnostics.warning({}, fmt::format("{}: no selected stage has the {} '{}'; those that do may need "
                                              "--post-merge, --add-multi-gpu-test or --extra-stage",
                                              flag, noun, item));
      }
    }
    return items;
  }

  void filter_by_gpu_type() {
    const auto types = checked_items("--gpu-type", m_flags.gpu_type, &StageDefinition::gpu, "GPU type");
    if (!types.empty()) {
      keep([&](const auto& stage) { return any_wildcard_matches(types, stage.gpu, Case::ignored); },
           "--gpu-type");
    }
  }

  void filter_by_backend() {
    const auto backends =
        checked_items("--test-backend", m_flags.test_backend, &StageDefinition::backend, "backend");
    if (!backends.empty()) {
      keep(
          [&](const auto& stage) {
            return stage.backend.empty() || stage.backend == k_generic_backend ||
                   any_wildcard_matches(backends, stage.backend, Case::ignored);
          },
          "--test-backend");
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

}  // namespace proctor
