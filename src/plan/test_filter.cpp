#include "plan/test_filter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/inner_test.hpp"
#include "plan/package_entry.hpp"
#include "plan/pytest_entry.hpp"
#include "plan/selection.hpp"

namespace proctor {
namespace {

// A match in one stage.
struct PlacedMatch {
  size_t stage;
  const NamedTest* match;

  bool is(NamedTest::Relation relation) const { return match->relation == relation; }
};

std::vector<PlacedMatch> place_matches(const TestIndex& index, const std::vector<NamedTest>& matches) {
  std::vector<PlacedMatch> placed;
  for (const NamedTest& match : matches) {
    for (const StagedEntry& placement : index.placements(match.entry)) {
      if (match.runner == nullptr || match.runner == placement.runner) {
        placed.push_back({placement.stage, &match});
      }
    }
  }
  std::ranges::stable_sort(placed, {}, &PlacedMatch::stage);
  return placed;
}

bool has_entries_with_cases(const TestIndex& index) {
  return std::ranges::any_of(index.ids(), [&](const std::string& id) {
    return std::ranges::any_of(index.placements(id), [&](const StagedEntry& placed) {
      const RunnerKind& kind = placed.runner->kind;
      return kind.has_node_ids ? index.holds_cases(id) : kind.has_cases && !contains(id, "::");
    });
  });
}

class NamedTestFinder {
 public:
  NamedTestFinder(const TestResolver& resolver, const SelectionFlags& flags, TestsOfStages& stages,
                  Diagnostics& diagnostics)
      : m_resolver(resolver),
        m_catalog(resolver.index().catalog()),
        m_flags(flags),
        m_stages(stages),
        m_diagnostics(diagnostics),
        m_selection_is_valid(!diagnostics.has_errors()) {}

  std::set<size_t> keep() && {
    for (const std::string& typed : m_flags.tests) {
      if (!typed.empty()) {
        find(typed);
      }
    }
    for (auto& [stage, tests] : m_stages) {
      std::erase_if(tests,
                    [&, at = stage](const PlannedTest& test) { return !m_entries[at].contains(test.id); });
      for (auto& [holder, inner] : m_inner[stage]) {
        if (!m_entries[stage].contains(holder) && m_entries[stage].insert(inner.id).second) {
          tests.push_back(std::move(inner));
        }
      }
    }
    std::erase_if(m_stages, [](const auto& stage) { return stage.second.empty(); });
    return std::move(m_only_disabled);
  }

 private:
  using Relation = NamedTest::Relation;

  size_t definition_index(const PlacedMatch& placed) const {
    return m_catalog.stages[placed.stage].definition;
  }
  const StageDefinition& definition(const PlacedMatch& placed) const {
    return m_catalog.definitions[definition_index(placed)];
  }

  std::vector<PlacedMatch> in_selection(std::vector<PlacedMatch> placed) const {
    std::erase_if(placed, [&](const PlacedMatch& one) { return !m_stages.contains(one.stage); });
    return placed;
  }

  // A plan shows a test inside an entry with that entry's options, and such an id selects it again.
  bool find_planned_id(const std::string& id) {
    const PytestEntry entry = parse_pytest_entry(id).value_or(PytestEntry{});
    auto targets = entry.targets;
    if (is_package_entry(entry)) {
      targets = {name_of_package_argument(entry.own_arguments->front())};
    }
    const auto matches = targets.size() == 1 ? m_resolver.resolve(targets.front()) : std::vector<NamedTest>{};
    const auto selected = in_selection(place_matches(m_resolver.index(), matches));
    return add_inner_tests(selected, false, id) || add_inner_tests(selected, true, id);
  }

  void find(const std::string& typed) {
    const auto matches = m_resolver.resolve(typed);
    if (matches.empty() && find_planned_id(typed)) {
      return;
    }
    const auto everywhere = place_matches(m_resolver.index(), matches);
    const auto selected = in_selection(everywhere);
    std::set<size_t> with_exact;
    bool is_enabled = false;
    for (const PlacedMatch& placed : selected) {
      if (placed.is(Relation::exact)) {
        with_exact.insert(definition_index(placed));
        is_enabled = is_enabled || !definition(placed).disabled;
      }
    }
    bool found = false;
    for (const PlacedMatch& placed : selected) {
      // Where the name is an entry, that entry runs all that the name means.
      if (placed.is(Relation::exact) ||
          (placed.is(Relation::member) && !with_exact.contains(definition_index(placed)))) {
        m_entries[placed.stage].insert(placed.match->entry);
        found = true;
      }
      if (placed.is(Relation::exact) && !is_enabled) {
        m_only_disabled.insert(placed.stage);
      }
    }
    if (with_exact.empty()) {
      found = add_inner_tests(selected, false) || found;
      // Only pytest knows whether an entry's -k or -m keeps the test, so such entries are the last resort.
      found = found || add_inner_tests(selected, true);
    }
    if (!found) {
      report_missing(typed, matches, everywhere, selected);
    }
  }

  // Each name runs once for a stage and all its shards.
  bool add_inner_tests(const std::vector<PlacedMatch>& selected, bool filtered,
                       const std::string& only_id = "") {
    struct Holders {
      size_t stage;
      std::vector<const PlannedTest*> entries;
    };
    std::map<std::pair<size_t, std::string>, Holders> by_name;
    for (const PlacedMatch& placed : selected) {
      const auto& tests = m_stages.at(placed.stage);
      const auto entry = placed.is(Relation::inside)
                             ? std::ranges::find(tests, placed.match->entry, &PlannedTest::id)
                             : tests.end();
      if (entry != tests.end() && filters_its_cases(*entry) == filtered) {
        by_name.try_emplace({definition_index(placed), placed.match->name}, Holders{placed.stage})
            .first->second.entries.push_back(&*entry);
      }
    }
    bool added = false;
    for (const auto& [key, holders] : by_name) {
      auto inner = test_inside(m_catalog, m_catalog.stages[holders.stage], holders.entries, key.second);
      if (inner && (only_id.empty() || inner->id == only_id)) {
        // One shard's share of a split entry may lack the test.
        const PlannedTest& first = *holders.entries.front();
        m_inner[holders.stage].emplace_back(first.shard.count == 1 && !filtered ? first.id : "",
                                            std::move(*inner));
        added = true;
      }
    }
    return added;
  }

  void report_missing(const std::string& typed, const std::vector<NamedTest>& matches,
                      const std::vector<PlacedMatch>& everywhere, const std::vector<PlacedMatch>& selected) {
    const auto refuse = [&](const std::string& message) { m_diagnostics.error({}, "--test: " + message); };
    if (matches.empty()) {
      std::string hint = m_resolver.hint(typed);
      if (hint.empty() && has_entries_with_cases(m_resolver.index())) {
        hint =
            "; a test inside an entry needs its full id, which 'proctor history' shows for a part of a name";
      }
      refuse(fmt::format("no test of any stage matches '{}'{}", typed, hint));
    } else if (everywhere.empty()) {
      const auto& listings = m_resolver.index().listings(matches.front().entry);
      refuse(fmt::format("no stage runs '{}', although {} lists it; 'proctor why' says how to run it", typed,
                         to_string(listings.front().where())));
    } else if (!selected.empty()) {
      refuse(fmt::format("'{}' cannot run apart from its entry; use --test {}", typed,
                         quote_word(selected.front().match->entry)));
    } else if (m_selection_is_valid) {
      std::vector<std::string> names;
      for (const PlacedMatch& placed : everywhere) {
        if (names.empty() || names.back() != m_catalog.stages[placed.stage].name) {
          names.push_back(m_catalog.stages[placed.stage].name);
        }
      }
      const auto nearest = std::ranges::min(everywhere, {}, [&](const PlacedMatch& placed) {
        return std::pair(definition(placed).disabled.has_value(),
                         !passes_filters(definition(placed), m_flags));
      });
      constexpr size_t k_most_named = 5;
      const bool is_excluded = is_excluded_stage(m_catalog, m_catalog.stages[nearest.stage], m_flags);
      refuse(fmt::format("no test of the selected stages matches '{}'; it is in {}; {}", typed,
                         join_some(names, k_most_named),
                         is_excluded ? "--exclude-stage leaves that out"
                                     : "add " + flag_that_selects(definition(nearest), m_flags)));
    }
  }

  const TestResolver& m_resolver;
  const Catalog& m_catalog;
  const SelectionFlags& m_flags;
  TestsOfStages& m_stages;
  Diagnostics& m_diagnostics;
  // After an error in the stage flags, a test that is only outside the selection is no further error.
  bool m_selection_is_valid;
  std::map<size_t, std::set<std::string>> m_entries;
  // Each test comes with the entry that makes it needless, if that is selected whole.
  std::map<size_t, std::vector<std::pair<std::string, PlannedTest>>> m_inner;
  std::set<size_t> m_only_disabled;
};

}  // namespace

void remove_tests(TestsOfStages& stages, const std::function<bool(size_t, const PlannedTest&)>& unwanted) {
  for (auto stage = stages.begin(); stage != stages.end();) {
    auto& tests = stage->second;
    const auto removed =
        std::erase_if(tests, [&](const PlannedTest& test) { return unwanted(stage->first, test); });
    stage = removed > 0 && tests.empty() ? stages.erase(stage) : std::next(stage);
  }
}

std::set<size_t> keep_named_tests(const TestResolver& resolver, const SelectionFlags& flags,
                                  TestsOfStages& stages, Diagnostics& diagnostics) {
  return NamedTestFinder(resolver, flags, stages, diagnostics).keep();
}

std::vector<std::string> exclude_named_tests(const TestResolver& resolver,
                                             const std::vector<std::string>& typed, TestsOfStages& stages,
                                             Diagnostics& diagnostics) {
  std::set<std::string> spelled;
  std::set<std::pair<std::string, const Runner*>> removed;
  for (const std::string& name : typed) {
    const auto matches = resolver.resolve(name);
    const bool is_pattern = contains(name, "*") && (name == "*" || !resolver.index().lists(name));
    if (is_pattern) {
      spelled.insert(name);
    }
    if (matches.empty() && !name.empty() && !(is_pattern && has_entries_with_cases(resolver.index()))) {
      diagnostics.error({}, fmt::format("--exclude-test: no test matches '{}'{}", name, resolver.hint(name)));
    }
    for (const NamedTest& match : matches) {
      removed.emplace(match.name, match.runner);
      // The agents would read such an entry's name as a pattern for the cases of other entries.
      const bool is_open_entry =
          match.name == match.entry && contains(match.entry, "*") &&
          (match.entry == "*" || !resolver.index().open_ctest_entries().contains(match.entry));
      if (!is_open_entry && !(is_pattern && wildcard_match(name, match.name))) {
        spelled.insert(match.name);
      }
    }
  }
  remove_tests(stages, [&](size_t /*stage*/, const PlannedTest& test) {
    return removed.contains({test.id, nullptr}) || removed.contains({test.id, test.runner});
  });
  return {spelled.begin(), spelled.end()};
}

}  // namespace proctor
