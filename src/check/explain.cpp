#include "check/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/facts.hpp"
#include "plan/inner_test.hpp"
#include "plan/stage_order.hpp"
#include "waivers/spelling.hpp"

namespace proctor {
namespace {

using Remarks = std::vector<Explanation::WaiverRemark>;

class Explainer {
 public:
  Explainer(const TestIndex& index, const std::optional<std::vector<Gpu>>& gpus)
      : m_index(index),
        m_catalog(index.catalog()),
        m_not_here(gpus ? reasons_not_here(m_catalog, *gpus, false)
                        : ReasonsByStage(m_catalog.stages.size())),
        m_not_on_any_gpu(gpus ? reasons_not_here(m_catalog, *gpus, true) : m_not_here) {
    for (const StageDefinition& stage : m_catalog.definitions) {
      m_stages_by_list[stage.list].emplace_back(&stage, stage_facts(stage));
    }
    for (const Waiver& waiver : m_catalog.waivers.all()) {
      remark_on_related_entries(waiver);
    }
  }

  Explanation explain(const std::string& test) {
    Explanation result{test};
    std::vector<const Waiver*> lines;
    for (const std::string& name : enclosing_names(test)) {
      std::ranges::copy(m_catalog.waivers.naming(name), std::back_inserter(lines));
    }
    // If the test is itself an entry, the other entries that lie within it are separate tests, and are left
    // out.
    const bool listed = m_index.lists(test);
    const auto concerns = [&](const EntryMatch& match) {
      return match.entry == test || !listed || !match.whole();
    };
    std::set<std::string> entries;
    for (const EntryMatch& match : m_index.entry_matches(test)) {
      if (concerns(match) && entries.insert(match.entry).second) {
        std::ranges::copy(m_index.listings(match.entry), std::back_inserter(result.listings));
      }
    }
    for (const Occurrence& occurrence : occurrences_of(m_index, test, lines)) {
      if (concerns(occurrence.match)) {
        result.uses.push_back({occurrence, waiver_at(m_index, m_catalog.waivers, occurrence)});
      }
    }
    add_exclusions(result);
    add_remarks(result);
    add_command(result);
    return result;
  }

 private:
  // Adds a remark about the waiver to each other entry that it applies to, or that it seems to be meant for.
  void remark_on_related_entries(const Waiver& waiver) {
    std::set<std::string> remarked{waiver.test};
    const auto add_remark = [&](const std::string& entry, bool applies, const std::string& remark) {
      if (remarked.insert(entry).second) {
        m_remarks[entry].push_back({&waiver, applies, remark});
      }
    };
    const auto entry_matches = m_index.entry_matches(waiver.test);
    const auto occurrences = occurrences_of(m_index, waiver);
    for (const EntryMatch& match : entry_matches) {
      const bool in_scope =
          waiver.scope.empty() || std::ranges::any_of(occurrences, [&](const Occurrence& occurrence) {
            return occurrence.match.entry == match.entry;
          });
      add_remark(match.entry, in_scope && waiver.marker,
                 !in_scope ? fmt::format("the scope '{}' covers no stage that runs this entry", waiver.scope)
                 : match.whole() ? "by the file, class or function that this test lies in"
                                 : "to the tests inside this entry that it names, while the others run");
    }
    const auto misspelling = entry_matches.empty() ? find_misspelling(m_index, waiver) : std::nullopt;
    if (misspelling && misspelling->meant) {
      add_remark(misspelling->meant->test, false, join(misspelling->causes, ", and "));
    }
    for (const std::string& entry : m_index.entries_within(waiver.test)) {
      add_remark(
          entry, false,
          "a waiver must equal the whole entry, options and parameters included, so this entry still runs");
    }
    for (const std::string& entry :
         entry_matches.empty() ? m_index.near(waiver.test, false) : std::vector<std::string>{}) {
      add_remark(entry, false, "its name differs from this one, and matches nothing");
    }
  }

  void add_exclusions(Explanation& result) {
    std::set<const StageDefinition*> running;
    for (const Explanation::Use& use : result.uses) {
      running.insert(&m_catalog.definition_of(m_catalog.stages[use.occurrence.placement->stage]));
    }
    std::set<const Block*> blocks;
    for (const Listing& listing : result.listings) {
      if (!blocks.insert(listing.block).second) {
        continue;
      }
      std::map<std::pair<const Clause*, std::string>, std::vector<std::string>> excluded;
      for (const auto& [stage, facts] : m_stages_by_list[listing.list->name]) {
        if (const Clause* clause = first_failing_clause(*listing.block, facts);
            clause != nullptr && !running.contains(stage)) {
          excluded[{clause, facts.at(clause->fact).front()}].push_back(stage->name);
        }
      }
      for (auto& [cause, stages] : excluded) {
        const Clause& clause = *cause.first;
        result.exclusions.push_back({{listing.list->where.file, clause.line},
                                     to_string(clause),
                                     clause.fact + " is " + cause.second,
                                     std::move(stages)});
      }
    }
  }

  Explanation::WaiverRemark remark_on_line(const Waiver& waiver, const Explanation& result) const {
    std::vector<Occurrence> decided;
    const Waiver* winner = nullptr;
    for (const Explanation::Use& use : result.uses) {
      const Waiver* line = line_at(m_index, m_catalog.waivers, use.occurrence);
      if (line == &waiver) {
        decided.push_back(use.occurrence);
      } else if (covers(m_catalog, waiver, use.occurrence)) {
        winner = line;
      }
    }
    if (const auto misspelling = find_misspelling(m_index, waiver)) {
      return {&waiver, false, join(misspelling->causes, ", and ")};
    }
    if (!waiver.marker) {
      return {&waiver, false, "it has no marker, so it only cancels earlier and broader lines"};
    }
    if (!decided.empty()) {
      return {&waiver, true, "in " + join_some(occurrence_names(m_catalog, decided), 6)};
    }
    if (winner != nullptr) {
      return {&waiver, false, fmt::format("line {} wins over it", winner->where.line)};
    }
    if (result.listings.empty()) {
      return {&waiver, false, "no list has this test"};
    }
    return {&waiver, waiver.scope.empty(),
            waiver.scope.empty()
                ? "wherever its list is run"
                : fmt::format("the scope '{}' covers no stage that runs this test", waiver.scope)};
  }

  void add_remarks(Explanation& result) {
    std::map<int, Explanation::WaiverRemark> by_line;
    for (const Waiver* waiver : m_catalog.waivers.naming(result.test)) {
      by_line.emplace(waiver->where.line, remark_on_line(*waiver, result));
    }
    for (const Explanation::Use& use : result.uses) {
      if (const Waiver* line = line_at(m_index, m_catalog.waivers, use.occurrence)) {
        by_line.try_emplace(line->where.line, remark_on_line(*line, result));
      }
    }
    for (const auto& remark : m_remarks[result.test]) {
      by_line.emplace(remark.waiver->where.line, remark);
    }
    for (auto& [line, remark] : by_line) {
      result.waivers.push_back(std::move(remark));
    }
  }

  // Suggests a command that runs the test. It prefers the first stage that is enabled, that this machine can
  // serve, and that does not skip the test.
  void add_command(Explanation& result) const {
    const auto name_in = [&](const std::string& entry) {
      return runs_by_name(entry, result.test) ? result.test : entry;
    };
    if (result.uses.empty()) {
      if (!result.listings.empty()) {
        const Listing& first = result.listings.front();
        result.run_arguments = {"run", "--list", first.list->name, "--test", name_in(first.entry->id)};
      }
      return;
    }
    const auto stage_of = [](const Explanation::Use& use) { return use.occurrence.placement->stage; };
    const auto is_not_here = [&](const Explanation::Use& use) {
      return m_not_here[stage_of(use)].has_value();
    };
    const Explanation::Use& best =
        *std::ranges::min_element(result.uses, {}, [&](const Explanation::Use& use) {
          return std::tuple(m_catalog.definition_of(m_catalog.stages[stage_of(use)]).disabled.has_value(),
                            m_not_on_any_gpu[stage_of(use)].has_value(), is_skip(use.waiver),
                            is_not_here(use), use.occurrence.match.entry != result.test);
        });
    const StageDefinition& stage = m_catalog.definition_of(m_catalog.stages[stage_of(best)]);
    const auto& unservable = m_not_on_any_gpu[stage_of(best)];
    result.obstacle = stage.disabled ? "is disabled" : unservable ? *m_not_here[stage_of(best)] : "";
    if (!result.obstacle.empty()) {
      result.obstacle.insert(0, stage.name + " ");
    }
    // `waive verify` runs the test in every stage that waives it.
    const bool is_in_waive_file =
        is_skip(best.waiver) &&
        best.waiver->where != best.occurrence.placement->listed.value_or(AppliedWaiver{}).where;
    if (is_in_waive_file && (unservable || std::ranges::none_of(result.uses, is_not_here))) {
      result.run_arguments = {"waive", "verify", line_at(m_index, m_catalog.waivers, best.occurrence)->test};
      return;
    }
    auto& words = result.run_arguments = {"run", "--stage-list", stage.name};
    if (!stage.is_step()) {
      words.insert(words.end(), {"--test", name_in(best.occurrence.match.entry)});
    }
    if (is_not_here(best) && !unservable) {
      words.emplace_back("--any-gpu");
    }
    if (is_skip(best.waiver)) {
      words.emplace_back("--ignore-waivers");
    }
  }

  const TestIndex& m_index;
  const Catalog& m_catalog;
  ReasonsByStage m_not_here;
  ReasonsByStage m_not_on_any_gpu;
  std::map<std::string, std::vector<std::pair<const StageDefinition*, Facts>>> m_stages_by_list;  // by list
  std::map<std::string, Remarks> m_remarks;                                                       // by entry
};

std::vector<std::string> find_by_words(const TestIndex& index, const std::string& query) {
  const std::string lowered = lower(query);
  const auto words = split(lowered, ' ');
  const auto fits = [&](const std::string& name) {
    const std::string text = lower(name);
    return contains(query, "*")
               ? wildcard_match(lowered, text)
               : std::ranges::all_of(words, [&](std::string_view word) { return contains(text, word); });
  };
  std::vector<std::string> found;
  std::ranges::copy_if(index.ids(), std::back_inserter(found), fits);
  const bool fits_an_entry = !found.empty();
  for (const std::string& name : index.catalog().waivers.tests_starting_with("")) {
    // If the query matches an entry, dead waivers are not listed. They appear as remarks on the entry that
    // they were meant for.
    if (!index.lists(name) && fits(name) && (!fits_an_entry || !index.entry_matches(name).empty())) {
      found.push_back(name);
    }
  }
  std::ranges::stable_partition(found, [&](const std::string& name) { return name == query; });
  return found;
}

// A part inside an entry comes with the waived names within it, since no list spells those out.
std::vector<std::string> find_by_name(const TestResolver& resolver, const std::string& query,
                                      std::vector<NamedTest> matches) {
  const TestIndex& index = resolver.index();
  if (matches.front().relation == NamedTest::Relation::exact) {
    std::erase_if(matches,
                  [](const NamedTest& test) { return test.relation == NamedTest::Relation::inside; });
  }
  auto found = distinct_names(matches);
  // A folder inside an entry has no stages or waivers of its own.
  for (const NamedTest& match : matches) {
    if (index.entry_matches(match.name).empty() && std::ranges::count(found, match.entry) == 0) {
      found.push_back(match.entry);
    }
  }
  std::erase_if(found, [&](const std::string& name) { return index.entry_matches(name).empty(); });
  for (const std::string& name : resolver.among(query, index.catalog().waivers.tests_starting_with(""))) {
    if (!index.entry_matches(name).empty() && std::ranges::count(found, name) == 0) {
      found.push_back(name);
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> find_tests(const TestResolver& resolver, const std::string& query) {
  const auto matches = resolver.resolve(query);
  if (matches.empty()) {
    return find_by_words(resolver.index(), query);
  }
  // Any file's name could lie inside a whole suite, so that alone does not make the query a full name.
  const NamedTest::Relation best = matches.front().relation;
  const bool is_pattern = contains(query, "*") && best == NamedTest::Relation::member;
  const bool is_full_name = contains(query, "::") || (best != NamedTest::Relation::inside &&
                                                      (contains(query, "/") || contains(query, ".py")));
  auto found =
      is_full_name && !is_pattern ? std::vector<std::string>{} : find_by_words(resolver.index(), query);
  return found.empty() ? find_by_name(resolver, query, matches) : found;
}

std::vector<Explanation> explain_tests(const TestIndex& index, const std::vector<std::string>& tests,
                                       const std::optional<std::vector<Gpu>>& gpus) {
  Explainer explainer(index, gpus);
  std::vector<Explanation> explanations(tests.size());
  std::ranges::transform(tests, explanations.begin(),
                         [&](const std::string& test) { return explainer.explain(test); });
  return explanations;
}

}  // namespace proctor
