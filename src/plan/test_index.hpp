#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/stage_tests.hpp"

namespace proctor {

// One line of a list that has an entry.
struct Listing {
  const TestList* list;
  const Block* block;
  const Entry* entry;

  Location where() const { return {list->where.file, entry->line}; }
};

// An entry in one stage.
struct StagedEntry {
  size_t stage = 0;
  const Runner* runner = nullptr;
  Seconds timeout{};
  std::optional<AppliedWaiver> listed;  // the marker in the list itself
};

// An entry that a waiver's test name matches, in whole or in part.
struct EntryMatch {
  std::string entry;
  // The part that the name matches: the entry itself, the name, or a target of the entry that lies within the
  // name.
  std::string subject;

  bool whole() const { return entry == subject; }
};

// Knows where each test is listed and in which stages it runs. It points into the catalog's lists and stages,
// and does not depend on the catalog's waivers.
class TestIndex {
 public:
  explicit TestIndex(const Catalog& catalog);

  const Catalog& catalog() const { return m_catalog; }
  // Returns the ids of all entries and steps, sorted and without repeats.
  const std::vector<std::string>& ids() const { return m_ids; }
  bool lists(const std::string& id) const { return m_tests.contains(id); }
  const std::vector<Listing>& listings(const std::string& id) const { return lookup(id).listings; }
  const std::vector<StagedEntry>& placements(const std::string& id) const { return lookup(id).placements; }
  // True if waivers of a file, class or function apply to the cases of this entry.
  bool holds_cases(const std::string& id) const { return lookup(id).holds_cases; }

  // Returns the entry with exactly this name, if there is one, and then the pytest entries that could contain
  // the name. Only paths are compared; pytest is not asked.
  std::vector<EntryMatch> entry_matches(const std::string& name) const;
  // The CTest entries that are patterns or options, and so may hold tests of any name that they match.
  const std::set<std::string>& open_ctest_entries() const { return m_open_ctest_entries; }
  // Returns the pytest entries that name this folder, file, class or function, or something within it.
  std::set<std::string> entries_within(const std::string& name) const;
  // Suggests up to three entries for a name that matches none. A thorough search compares it with every
  // entry, and a quick one only with its neighbours in sorted order.
  std::vector<std::string> near(const std::string& name, bool thorough) const;

 private:
  struct IndexedTest {
    std::vector<Listing> listings;
    std::vector<StagedEntry> placements;
    bool holds_cases = false;
    std::vector<std::string> ignored;  // paths after --ignore
  };

  const IndexedTest& lookup(const std::string& id) const;
  void add_placement(size_t stage, const PlannedTest& test);
  void index_targets(const std::string& id, IndexedTest& indexed);
  std::vector<std::pair<std::string, std::string>> targets_within(const std::string& name) const;

  const Catalog& m_catalog;
  std::vector<std::string> m_ids;
  std::set<std::string> m_open_ctest_entries;
  std::unordered_map<std::string, IndexedTest> m_tests;
  std::multimap<std::string, std::string> m_by_target;
  std::multimap<std::string, std::string> m_by_short_id;  // by the id without its folders
};

}  // namespace proctor
