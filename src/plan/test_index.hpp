#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/stage_tests.hpp"

namespace proctor {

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

// An entry with tests that a waiver of some name would apply to.
struct Holder {
  std::string entry;
  std::string
      subject;  // those tests: the entry, the name, or a target of the entry that lies within the name

  bool whole() const { return entry == subject; }
};

// Where each test is listed and run. Points into the catalog's lists and stages, and ignores its waivers.
class TestIndex {
 public:
  explicit TestIndex(const Catalog& catalog);

  const Catalog& catalog() const { return m_catalog; }
  // Every entry and step once, sorted.
  const std::vector<std::string>& ids() const { return m_ids; }
  bool lists(const std::string& id) const { return m_tests.contains(id); }
  const std::vector<Listing>& listings(const std::string& id) const { return facts_of(id).listings; }
  const std::vector<StagedEntry>& placements(const std::string& id) const { return facts_of(id).placements; }
  // Whether waivers of a file, class or function reach into this entry.
  bool holds_cases(const std::string& id) const { return facts_of(id).holds_cases; }

  // The entry of this very name, then the pytest entries that could hold it, going by their paths alone.
  std::vector<Holder> holders(const std::string& name) const;
  // The pytest entries that name this folder, file, class or function, or something within it.
  std::set<std::string> entries_within(const std::string& name) const;
  // Up to three entries that a name without holders may have meant. A thorough search reads every entry.
  std::vector<std::string> near(const std::string& name, bool thorough) const;

 private:
  struct TestFacts {
    std::vector<Listing> listings;
    std::vector<StagedEntry> placements;
    bool holds_cases = false;
    std::vector<std::string> ignored;  // paths after --ignore
  };

  const TestFacts& facts_of(const std::string& id) const;
  void place(size_t stage, const PlannedTest& test);
  void index_targets(const std::string& id, TestFacts& facts);
  std::vector<std::pair<std::string, std::string>> targets_within(const std::string& name) const;

  const Catalog& m_catalog;
  std::vector<std::string> m_ids;
  std::unordered_map<std::string, TestFacts> m_tests;
  std::multimap<std::string, std::string> m_by_target;
  std::multimap<std::string, std::string> m_by_tail;  // by the id without its folders
};

}  // namespace proctor
