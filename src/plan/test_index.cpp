#include "plan/test_index.hpp"

#include <algorithm>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/conventions.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

std::string without_folders(const std::string& id) {
  const size_t slash = id.rfind('/', std::min(id.find("::"), id.find_first_of(" [")));
  return slash == std::string::npos ? id : id.substr(slash + 1);
}

// True if the target ends in a function and not in a class. By convention, only a class starts with a
// capital.
bool names_function(const std::string& target) {
  const std::string path = target.substr(0, target.find('['));
  const size_t last = path.rfind("::");
  return last != std::string::npos &&
         (path.size() < target.size() || last + 2 == path.size() || path[last + 2] == lower(path[last + 2]));
}

// A waiver applies inside an entry only if it names a file, class or function. A folder or a name with
// options does not. Plugins also collect tests from other kinds of files, such as doctests from text files.
bool may_lie_inside_entry(std::string_view name) {
  // When two cases have the same id, the second gets a suffix such as " #2".
  if (const size_t mark = name.rfind(" #");
      mark != std::string_view::npos && parse_integer(name.substr(mark + 2))) {
    name = name.substr(0, mark);
  }
  const std::string_view path = name.substr(0, name.find("::"));
  const std::string_view node = name.substr(path.size());
  if (contains(path, " -") || contains(path, ".py ")) {
    return false;
  }
  if (!path.ends_with(".py")) {
    return !node.empty() && contains(path.substr(path.rfind('/') + 1), ".");
  }
  return !contains(node.substr(0, node.find('[')), " ") && (!contains(node, "[") || node.ends_with(']')) &&
         (!node.empty() || !contains(path, " "));
}

// A project that only plans may have no runners. If no runner matches the entry, its text decides whether it
// is meant for pytest.
bool meant_for_pytest(const Config& config, const std::string& id) {
  bool has_runner = false;
  for (const Runner& runner : config.project.runners) {
    const bool matches = any_wildcard_matches(runner.match, id);
    if (matches && runner.kind.has_node_ids) {
      return true;
    }
    has_runner = has_runner || matches;
  }
  const std::string first = target_path(id.substr(0, id.find(' ')));
  return !has_runner && !first.starts_with("./") && (first.ends_with(".py") || contains(first, "/"));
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
  for (size_t stage_index = 0; stage_index < catalog.stages.size(); ++stage_index) {
    const Stage& stage = catalog.stages[stage_index];
    if (stage.shard == 0) {
      shards = tests_by_shard(catalog, catalog.definition_of(stage));
    }
    for (const PlannedTest& test : shards[static_cast<size_t>(stage.shard)]) {
      add_placement(stage_index, test);
    }
  }
  for (const auto& [id, indexed] : m_tests) {
    m_ids.push_back(id);
  }
  std::ranges::sort(m_ids);
  for (const std::string& id : m_ids) {
    m_by_short_id.emplace(without_folders(id), id);
    index_targets(id, m_tests.at(id));
  }
}

void TestIndex::add_placement(size_t stage, const PlannedTest& test) {
  if (selects_from_suite(test.runner->kind) && test.is_suite()) {
    m_open_ctest_entries.insert(test.id);
  }
  IndexedTest& indexed = m_tests[test.id];
  StagedEntry& placement = indexed.placements.emplace_back(StagedEntry{stage, test.runner, test.timeout});
  for (const Listing& listing : indexed.listings) {
    if (listing.entry->marker && listing.where() == test.where) {
      placement.listed = {*listing.entry->marker, listing.entry->reason, test.where};
    }
  }
}

void TestIndex::index_targets(const std::string& id, IndexedTest& indexed) {
  if (indexed.listings.empty() || !meant_for_pytest(m_catalog.config, id)) {
    return;
  }
  const PytestEntry entry = parse_pytest_entry(id).value_or(PytestEntry{});
  indexed.holds_cases =
      id.starts_with(k_unittest_prefix) || entry.targets != std::vector{id} || !names_function(id);
  for (const std::string& target : entry.targets) {
    m_by_target.emplace(target, id);
  }
  for (size_t i = 0; i < entry.options.size(); ++i) {
    const std::string& option = entry.options[i];
    if (option == "--ignore" || option.starts_with("--ignore=")) {
      const std::string path =
          option == "--ignore" ? entry.options[++i] : option.substr(option.find('=') + 1);
      indexed.ignored.push_back(path.substr(0, path.find_last_not_of('/') + 1));
    }
  }
}

const TestIndex::IndexedTest& TestIndex::lookup(const std::string& id) const {
  static const IndexedTest k_unlisted;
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

std::vector<EntryMatch> TestIndex::entry_matches(const std::string& name) const {
  std::vector<EntryMatch> found;
  if (lists(name)) {
    found.push_back({name, name});
  }
  if (lies_in_binary(*this, name)) {
    found.push_back({name.substr(0, name.find("::")), name});
    return found;
  }
  // Where a list or pytest knows the name, it is not taken for a CTest test's as well.
  const bool is_known = !found.empty() || (contains(name, ".py::") && !m_by_target.empty());
  for (const std::string& entry : m_open_ctest_entries) {
    if (!is_known && ctest_entry_may_hold(entry, name)) {
      found.push_back({entry, name});
    }
  }
  const std::string path = target_path(name);
  if (!may_lie_inside_entry(name)) {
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
      if (std::ranges::none_of(lookup(it->second).ignored,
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
  for (auto [it, end] = m_by_short_id.equal_range(without_folders(name)); it != end; ++it) {
    found.push_back(it->second);
  }
  if (found.empty()) {
    const auto within = entries_within(name);
    found.assign(within.begin(), within.end());
  }
  if (found.empty() && thorough) {
    found = nearest_names(name, m_ids);
  } else if (found.empty()) {
    const auto position = std::ranges::lower_bound(m_ids, name);
    found = nearest_names(name, {position - std::min(k_neighbours, position - m_ids.begin()),
                                 position + std::min(k_neighbours, m_ids.end() - position)});
  }
  // If the name is in a Python file, a folder that is only a prefix of it is not a useful suggestion.
  std::erase_if(found, [&](const std::string& id) {
    return name.starts_with(id) && !contains(id, ".py") && contains(name, ".py");
  });
  found.resize(std::min(found.size(), k_most_named));
  return found;
}

}  // namespace proctor
