#include "plan/test_index.hpp"

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

std::string without_folders(const std::string& id) {
  const size_t slash = id.rfind('/', std::min(id.find("::"), id.find_first_of(" [")));
  return slash == std::string::npos ? id : id.substr(slash + 1);
}

// By convention only a class starts with a capital.
bool names_function(const std::string& target) {
  const std::string path = target.substr(0, target.find('['));
  const size_t last = path.rfind("::");
  return last != std::string::npos &&
         (path.size() < target.size() || last + 2 == path.size() || path[last + 2] == lower(path[last + 2]));
}

// A project that only plans may have no runners yet. Its entries are then taken at their looks.
bool meant_for_pytest(const Config& config, const std::string& id) {
  bool claimed = false;
  for (const Runner& runner : config.project.runners) {
    const bool matches = any_wildcard_matches(runner.match, id);
    if (matches && runner.kind.has_node_ids) {
      return true;
    }
    claimed = claimed || matches;
  }
  const std::string first = target_path(id.substr(0, id.find(' ')));
  return !claimed && !first.starts_with("./") && (first.ends_with(".py") || contains(first, "/"));
}

}  // namespace

TestIndex::TestIndex(const Catalog& catalog) : m_catalog(catalog) {
  for (const auto& [name, list] : catalog.lists) {
    for (const Block& block : list.blocks) {
      for (const Entry& entry : block.entries) {
        m_tests[entry.id].listings.push_back({&list, &block, &entry});
      }
    }
  }
  std::vector<std::vector<PlannedTest>> shards;
  for (size_t place_in_catalog = 0; place_in_catalog < catalog.stages.size(); ++place_in_catalog) {
    const Stage& stage = catalog.stages[place_in_catalog];
    if (stage.shard == 0) {
      shards = tests_by_shard(catalog, catalog.definition_of(stage));
    }
    for (const PlannedTest& test : shards[static_cast<size_t>(stage.shard)]) {
      place(place_in_catalog, test);
    }
  }
  for (const auto& [id, facts] : m_tests) {
    m_ids.push_back(id);
  }
  std::ranges::sort(m_ids);
  for (const std::string& id : m_ids) {
    m_by_tail.emplace(without_folders(id), id);
    index_targets(id, m_tests.at(id));
  }
}

void TestIndex::place(size_t stage, const PlannedTest& test) {
  TestFacts& facts = m_tests[test.id];
  StagedEntry& placement = facts.placements.emplace_back(StagedEntry{stage, test.runner, test.timeout});
  for (const Listing& listing : facts.listings) {
    if (listing.entry->marker && listing.where() == test.where) {
      placement.listed = {*listing.entry->marker, listing.entry->reason, test.where};
    }
  }
}

void TestIndex::index_targets(const std::string& id, TestFacts& facts) {
  if (facts.listings.empty() || !meant_for_pytest(m_catalog.config, id)) {
    return;
  }
  const PytestEntry entry = parse_pytest_entry(id).value_or(PytestEntry{});
  facts.holds_cases = id.starts_with("unittest/") || entry.targets != std::vector{id} || !names_function(id);
  for (const std::string& target : entry.targets) {
    m_by_target.emplace(target, id);
  }
  for (size_t i = 0; i < entry.options.size(); ++i) {
    const std::string& option = entry.options[i];
    if (option == "--ignore" || option.starts_with("--ignore=")) {
      const std::string path =
          option == "--ignore" ? entry.options[++i] : option.substr(option.find('=') + 1);
      facts.ignored.push_back(path.substr(0, path.find_last_not_of('/') + 1));
    }
  }
}

const TestIndex::TestFacts& TestIndex::facts_of(const std::string& id) const {
  static const TestFacts k_unlisted;
  const auto found = m_tests.find(id);
  return found == m_tests.end() ? k_unlisted : found->second;
}

std::vector<std::pair<std::string, std::string>> TestIndex::targets_within(const std::string& name) const {
  std::vector<std::pair<std::string, std::string>> found;
  for (auto it = m_by_target.lower_bound(name); it != m_by_target.end() && it->first.starts_with(name);
       ++it) {
    if (lies_within(it->first, name)) {
      found.emplace_back(*it);
    }
  }
  return found;
}

std::set<std::string> TestIndex::entries_within(const std::string& name) const {
  std::set<std::string> entries;
  for (const auto& [target, entry] : targets_within(name)) {
    entries.insert(entry);
  }
  return entries;
}

std::vector<Holder> TestIndex::holders(const std::string& name) const {
  std::vector<Holder> found;
  if (lists(name)) {
    found.push_back({name, name});
  }
  // Inside an entry only the id of a file, class or test counts: no folder, and nothing with options.
  const std::string path = target_path(name);
  if (!path.ends_with(".py") || contains(name.substr(0, name.find('[')), " ") ||
      (contains(name, "[") && !name.ends_with(']'))) {
    return found;
  }
  for (const auto& [target, entry] : targets_within(name)) {
    if (entry != name && holds_cases(entry)) {
      found.push_back({entry, target});
    }
  }
  auto outer = enclosing_names(name);
  for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    outer.push_back(path.substr(0, slash));
  }
  outer.emplace_back(".");
  for (size_t i = 1; i < outer.size(); ++i) {
    const bool can_hold = !names_function(outer[i]) || name[outer[i].size()] == '[';
    for (auto [it, end] = m_by_target.equal_range(outer[i]); can_hold && it != end; ++it) {
      if (std::ranges::none_of(facts_of(it->second).ignored,
                               [&](const std::string& ignored) { return lies_within(name, ignored); })) {
        found.push_back({it->second, name});
      }
    }
  }
  return found;
}

std::vector<std::string> TestIndex::near(const std::string& name, bool thorough) const {
  constexpr size_t k_most_named = 3;
  constexpr std::ptrdiff_t k_neighbours = 25;
  std::vector<std::string> found;
  for (auto [it, end] = m_by_tail.equal_range(without_folders(name)); it != end; ++it) {
    found.push_back(it->second);
  }
  if (found.empty()) {
    const auto within = entries_within(name);
    found.assign(within.begin(), within.end());
  }
  if (found.empty() && thorough) {
    found = nearest_names(name, m_ids);
  } else if (found.empty()) {
    const auto place = std::ranges::lower_bound(m_ids, name);
    found = nearest_names(name, {place - std::min(k_neighbours, place - m_ids.begin()),
                                 place + std::min(k_neighbours, m_ids.end() - place)});
  }
  // A folder whose name merely starts as this one does is no help.
  std::erase_if(found, [&](const std::string& id) {
    return name.starts_with(id) && !contains(id, ".py") && contains(name, ".py");
  });
  found.resize(std::min(found.size(), k_most_named));
  return found;
}

}  // namespace proctor
