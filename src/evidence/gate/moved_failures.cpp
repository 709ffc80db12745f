#include "evidence/gate/moved_failures.hpp"

#include "base/digest.hpp"
#include "evidence/gate/changed_tests.hpp"

namespace proctor {

std::string place_of(const StageDefinition& stage, const PlannedTest& test) {
  constexpr size_t k_digits = 16;
  return stage.gpu + " " + std::to_string(stage.gpus) + " " + std::to_string(stage.nodes) +
         (stage.is_step() ? " " + sha256(test.id).substr(0, k_digits) : "");
}

std::map<TestKey, std::vector<TestKey>> find_moved_failures(const Catalog& head,
                                                            const std::vector<TestEvidence>& evidence,
                                                            const std::set<TestKey>& on_target) {
  std::map<TestKey, std::set<std::string>> left;  // with the places in which they failed
  for (const TestEvidence& one : evidence) {
    if (one.failures > 0 && !one.borrowed) {
      left[one.key.entry()].insert(one.place);
    }
  }
  for_each_placed_test(
      head,
      [&](size_t /*index*/, const StageDefinition& stage, const PlannedTest& test) {
        left.erase(key_of(stage, test).entry());
      },
      [&](const StageDefinition& stage) {
        const auto first = left.lower_bound({stage.name, ""});
        return !stage.disabled && first != left.end() && first->first.stage == stage.name;
      });
  std::multimap<std::string, TestKey> by_test;
  for (const auto& [entry, places] : left) {
    by_test.emplace(entry.test, entry);
  }
  std::map<TestKey, std::vector<TestKey>> moved;
  for_each_placed_test(
      head,
      [&](size_t /*index*/, const StageDefinition& stage, const PlannedTest& test) {
        const TestKey entry = key_of(stage, test).entry();
        std::vector<TestKey> former;
        for (auto [it, end] = by_test.equal_range(entry.test); it != end; ++it) {
          const std::set<std::string>& places = left.at(it->second);
          // A failure whose place is not known may have been anywhere.
          const bool fits =
              places.contains(place_of(stage, test)) || (places.contains("") && !stage.is_step());
          // If the target has both entries, the pull request has removed one of them and moved nothing.
          if (fits && !(on_target.contains(it->second) && on_target.contains(entry))) {
            former.push_back(it->second);
          }
        }
        if (!former.empty()) {
          moved[entry] = std::move(former);
        }
      },
      [&](const StageDefinition& stage) { return !left.empty() && !stage.disabled; });
  return moved;
}

}  // namespace proctor
