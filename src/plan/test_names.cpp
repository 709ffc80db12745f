#include "plan/test_names.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/pytest_entry.hpp"
#include "plan/selection_flags.hpp"

namespace proctor {
namespace {

using Relation = NamedTest::Relation;

// A name's path ends where its node id, its parameters or its options begin.
size_t end_of_path(const std::string& name) {
  const size_t node_id = name.find("::");
  const size_t python = name.find(".py ");
  if (python < node_id) {
    return python + 3;
  }
  return std::min({node_id != std::string::npos ? node_id : name.find(' '), name.find(" -"), name.size()});
}

std::string tidy_path(const std::filesystem::path& path) {
  std::string text = path.lexically_normal().string();
  while (text.size() > 1 && text.ends_with('/')) {
    text.pop_back();
  }
  return text;
}

// Returns the name with its path appended to `folder`.
std::string under_folder(const std::string& folder, const std::string& name) {
  const size_t end = end_of_path(name);
  return tidy_path(std::filesystem::path(folder) / name.substr(0, end)) + name.substr(end);
}

// Returns the name with its path counted from `folder`.
std::string from_folder(const std::string& folder, const std::string& name) {
  const size_t end = end_of_path(name);
  const auto path = std::filesystem::path(name.substr(0, end)).lexically_relative(tidy_path(folder));
  return path.empty() ? name : tidy_path(path) + name.substr(end);
}

// True if the pattern matches the family, class or file of the test.
bool matches_enclosing(const std::string& pattern, const std::string& id) {
  return std::ranges::any_of(enclosing_names(id),
                             [&](const std::string& name) { return wildcard_match(pattern, name); });
}

// Removes what a name picks up on its way to the user: a list's markers, or the id of the test that wraps it.
std::string bare_name(const std::string& typed) {
  const std::string wrapper = std::string(k_unittest_wrapper_function) + "[" + std::string(k_unittest_prefix);
  if (const size_t at = typed.find(wrapper); at != std::string::npos && typed.ends_with(']')) {
    const size_t start = at + k_unittest_wrapper_function.size() + 1;
    return typed.substr(start, typed.size() - start - 1);
  }
  const auto line = parse_marked_line(typed, LineKind::yaml_entry);
  return line && !line->marker ? line->name : typed;
}

void sort_matches(std::vector<NamedTest>& tests) {
  const auto key = [](const NamedTest& test) {
    return std::tie(test.relation, test.entry, test.name, test.runner);
  };
  std::ranges::sort(tests, {}, key);
  tests.erase(std::ranges::unique(tests, {}, key).begin(), tests.end());
}

}  // namespace

// Only Python has classes and parameters. In the name of a binary's test, `::` and `[` are ordinary text.
bool is_part_of(const std::string& id, const std::string& name) {
  const bool is_leaf = contains(name, "::") && !target_path(name).ends_with(".py");
  return is_leaf ? id == name : lies_within(id, name);
}

TestResolver::TestResolver(const TestIndex& index, PathContext paths)
    : m_index(index), m_paths(std::move(paths)) {
  const StageDefinition no_stage;
  for (const std::string& id : index.ids()) {
    std::set<const Runner*> runners;
    for (const StagedEntry& placement : index.placements(id)) {
      runners.insert(placement.runner);
    }
    if (runners.empty()) {
      runners.insert(&index.catalog().runner_for(id, no_stage));
    }
    for (const Runner* runner : runners) {
      add_targets(id, *runner);
    }
  }
}

void TestResolver::add_targets(const std::string& entry, const Runner& runner) {
  if (std::ranges::find(m_runner_folders, runner.dir) == m_runner_folders.end()) {
    m_runner_folders.push_back(runner.dir);
  }
  const std::string whole = under_folder(runner.dir, entry);
  // A project that only plans may have no runner for its pytest entries.
  const bool is_pytest = runner.kind.has_node_ids || (!runner.kind.has_cases && contains(entry, ".py::"));
  const auto parsed = is_pytest ? parse_pytest_entry(entry).value_or(PytestEntry{}) : PytestEntry{};
  for (const std::string& target : parsed.targets) {
    m_targets.push_back({under_folder(runner.dir, target), whole, &entry, &runner});
  }
  if (parsed.targets.empty()) {
    m_targets.push_back(
        {contains(whole, "::") ? whole : whole.substr(0, end_of_path(whole)), whole, &entry, &runner});
  }
}

bool TestResolver::exists(const std::string& name) const {
  return m_paths.real_path &&
         m_paths.real_path(under_folder(m_paths.root, name.substr(0, end_of_path(name)))).has_value();
}

// A reading whose path exists comes first. After that, the shell's reading comes before the lists'.
std::vector<TestResolver::Reading> TestResolver::readings(const std::string& typed) const {
  std::vector<Reading> all;
  const auto add_absolute = [&](const std::string& name) {
    const size_t end = end_of_path(name);
    all.push_back({from_folder(m_paths.root, name)});
    if (const auto real = m_paths.real_path ? m_paths.real_path(name.substr(0, end)) : std::nullopt) {
      all.push_back({from_folder(m_paths.root, *real + name.substr(end))});
    }
  };
  if (typed.starts_with('/')) {
    add_absolute(under_folder("/", typed));
    all.push_back({typed});
    return all;
  }
  const auto add_start = [&](const std::string& start) { add_absolute(under_folder(start, typed)); };
  const bool in_subfolder = !m_paths.starts.empty() && m_paths.starts.front() != m_paths.root;
  if (in_subfolder) {
    add_start(m_paths.starts.front());
  }
  Reading& as_listed = all.emplace_back();
  for (const std::string& folder : m_runner_folders) {
    as_listed.push_back(under_folder(folder, typed));
  }
  if (std::ranges::any_of(as_listed, [&](const std::string& name) { return exists(name); })) {
    std::erase_if(as_listed, [&](const std::string& name) { return !exists(name); });
  }
  all.push_back({under_folder(".", typed)});
  std::for_each(m_paths.starts.begin() + (in_subfolder ? 1 : 0), m_paths.starts.end(), add_start);
  std::ranges::stable_partition(
      all, [&](const Reading& reading) { return !reading.empty() && exists(reading.front()); });
  return all;
}

std::vector<NamedTest> TestResolver::match_pattern(const std::string& typed) const {
  std::vector<NamedTest> found;
  for (const bool enclosing : {false, true}) {
    const auto matches = [&](const std::string& pattern, const std::string& id) {
      return enclosing ? matches_enclosing(pattern, id) : wildcard_match(pattern, id);
    };
    for (const std::string& id : m_index.ids()) {
      if (matches(typed, id)) {
        found.push_back({Relation::member, id, id});
      }
    }
    for (const Reading& reading : readings(typed)) {
      if (!found.empty()) {
        return found;
      }
      for (const Target& target : m_targets) {
        if (std::ranges::any_of(reading,
                                [&](const std::string& name) { return matches(name, target.whole_entry); })) {
          found.push_back({Relation::member, *target.entry, *target.entry, target.runner});
        }
      }
    }
  }
  return found;
}

std::optional<std::string> TestResolver::part_inside(const Target& target, const std::string& name) const {
  const std::string& entry = *target.entry;
  if (!is_part_of(name, target.name)) {
    return std::nullopt;
  }
  if (!target.runner->kind.has_node_ids && !contains(name, ".py")) {
    const std::string part = entry + name.substr(std::min(target.name.size(), name.size()));
    return lies_in_binary(m_index, part) ? std::optional(part) : std::nullopt;
  }
  const std::string part = from_folder(target.runner->dir, name);
  if (contains(part.substr(0, part.find('[')), "*") ||
      (part.starts_with("../") && !entry.starts_with("../"))) {
    return std::nullopt;
  }
  if (!target_path(part).ends_with(".py")) {
    // Any word could be a folder or a file that a plugin collects, so only one that exists counts.
    if (!target.runner->kind.has_node_ids || !exists(name)) {
      return std::nullopt;
    }
    if (end_of_path(part) == part.size()) {
      return part;
    }
  }
  const auto holders = m_index.entry_matches(part);
  return std::ranges::count(holders, entry, &EntryMatch::entry) > 0 ? std::optional(part) : std::nullopt;
}

std::vector<NamedTest> TestResolver::match_name(const std::string& name) const {
  std::vector<NamedTest> found;
  for (const Target& target : m_targets) {
    const std::string& entry = *target.entry;
    if (target.whole_entry == name) {
      found.push_back({Relation::exact, entry, entry, target.runner});
    } else if (is_part_of(target.name, name)) {
      found.push_back({Relation::member, entry, entry, target.runner});
    } else if (auto part = part_inside(target, name)) {
      found.push_back({Relation::inside, entry, std::move(*part), target.runner});
    }
  }
  return found;
}

// Any text could be the name of a CTest test, so this reading yields to those of other frameworks.
void TestResolver::add_ctest_holders(const std::string& typed, std::vector<NamedTest>& found) const {
  const auto& open = m_index.open_ctest_entries();
  if (open.empty() || open.contains(typed)) {
    return;
  }
  std::set<std::string> matched;
  for (const NamedTest& test : found) {
    const auto& placements = m_index.placements(test.entry);
    if (test.runner != nullptr ? !selects_from_suite(test.runner->kind)
                               : std::ranges::none_of(placements, [](const StagedEntry& placed) {
                                   return selects_from_suite(placed.runner->kind);
                                 })) {
      return;
    }
    matched.insert(test.entry);
  }
  for (const Target& target : m_targets) {
    const std::string& entry = *target.entry;
    if (selects_from_suite(target.runner->kind) && open.contains(entry) && !matched.contains(entry) &&
        (is_open_ctest_entry(typed) || ctest_entry_may_hold(entry, typed))) {
      found.push_back({Relation::inside, entry, typed, target.runner});
    }
  }
}

std::vector<NamedTest> TestResolver::resolve(const std::string& typed) const {
  if (typed.empty()) {
    return {};
  }
  const std::string bare = bare_name(typed);
  const bool is_listed = typed != "*" && m_index.lists(typed);
  if (!is_listed && bare != typed && m_index.lists(bare)) {
    return resolve(bare);
  }
  std::vector<NamedTest> found;
  const auto add_matches = [&](const std::string& name) {
    std::ranges::move(match_name(name), std::back_inserter(found));
  };
  if (is_listed) {
    for (const Target& target : m_targets) {
      if (*target.entry == typed) {
        add_matches(target.whole_entry);
      }
    }
    std::erase_if(found, [&](const NamedTest& test) { return test.entry == typed; });
    found.push_back({Relation::exact, typed, typed});
  } else if (contains(typed, "*")) {
    found = match_pattern(typed);
  }
  for (const Reading& reading : readings(typed)) {
    if (found.empty()) {
      std::ranges::for_each(reading, add_matches);
    }
  }
  add_ctest_holders(typed, found);
  sort_matches(found);
  return found;
}

std::vector<std::string> TestResolver::among(const std::string& typed,
                                             const std::vector<std::string>& names) const {
  std::vector<std::vector<std::string>> spellings{{typed}};
  for (const Reading& reading : readings(typed)) {
    auto& spelled = spellings.emplace_back();
    for (const std::string& name : reading) {
      spelled.push_back(name);
      for (const std::string& folder : m_runner_folders) {
        spelled.push_back(from_folder(folder, name));
      }
    }
  }
  spellings.push_back({bare_name(typed)});
  const bool is_pattern = typed == "*" || (contains(typed, "*") && std::ranges::count(names, typed) == 0);
  std::vector<std::string> found;
  for (const auto& spelled : spellings) {
    std::ranges::copy_if(names, std::back_inserter(found), [&](const std::string& name) {
      const std::string plain = name.starts_with("./") ? name.substr(2) : name;
      return std::ranges::any_of(spelled, [&](const std::string& wanted) {
        return is_pattern ? wildcard_match(wanted, name) || wildcard_match(wanted, plain)
                          : is_part_of(name, wanted) || is_part_of(plain, wanted);
      });
    });
    if (!found.empty()) {
      break;
    }
  }
  return found;
}

std::string TestResolver::hint(const std::string& typed) const {
  const std::string widened = widened_pattern(typed);
  if (std::ranges::any_of(m_index.ids(),
                          [&](const std::string& id) { return wildcard_match(widened, id); })) {
    return did_you_mean({widened});
  }
  // A mistyped family is nearer to the family's id than to any of its entries.
  std::set<std::string> known;
  for (const std::string& id : m_index.ids()) {
    std::ranges::move(enclosing_names(id), std::inserter(known, known.end()));
  }
  const std::string plain = replace_all(typed, "*", "");
  std::vector<std::string> spellings{plain};
  for (const Reading& reading : readings(plain)) {
    for (const std::string& folder : reading.empty() ? Reading{} : m_runner_folders) {
      const std::string spelled = from_folder(folder, reading.front());
      if (std::ranges::count(spellings, spelled) == 0) {
        spellings.push_back(spelled);
      }
    }
  }
  const std::vector<std::string> candidates(known.begin(), known.end());
  std::vector<std::string> loose;
  for (const std::string& spelled : spellings) {
    auto nearest = nearest_names(spelled, candidates);
    // The file or class around a name is a suggestion only if there is no better one.
    if (!nearest.empty() && !lies_within(spelled, nearest.front())) {
      return did_you_mean(nearest);
    }
    loose = loose.empty() ? nearest : loose;
  }
  const auto near = m_index.near(plain, false);
  return did_you_mean(near.empty() ? loose : near);
}

std::vector<std::string> distinct_names(const std::vector<NamedTest>& tests) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const NamedTest& test : tests) {
    if (seen.insert(test.name).second) {
      names.push_back(test.name);
    }
  }
  return names;
}

}  // namespace proctor
