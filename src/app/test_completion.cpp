#include "app/test_completion.hpp"

#include <algorithm>

#include "store/store.hpp"

namespace proctor {

std::set<std::string> known_test_names(const Project& project) {
  Diagnostics ignored;
  const Catalog catalog = load_catalog(project, ignored);
  std::set<std::string> names;
  const auto add = std::inserter(names, names.end());
  for (const auto& [name, list] : catalog.lists) {
    for (const Block& block : list.blocks) {
      std::ranges::transform(block.entries, add, &Entry::id);
    }
  }
  std::ranges::transform(catalog.waivers.all(), add, &Waiver::test);
  std::ranges::transform(Store::read_case_names(project.state).value_or(std::vector<StoredCase>{}), add,
                         &StoredCase::name);
  return names;
}

}  // namespace proctor
