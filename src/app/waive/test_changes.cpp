#include "app/waive/test_changes.hpp"

namespace proctor {

std::vector<TestChange> test_changes(const Catalog& catalog, const WaiverDiff& diff) {
  std::vector<TestChange> changes;
  changes.reserve(diff.effects.size());
  for (const EffectChange& effect : diff.effects) {
    changes.push_back({effect.test, effect.before, effect.after, stage_names(catalog, effect.occurrences),
                       occurrence_names(catalog, effect.occurrences)});
  }
  return changes;
}

}  // namespace proctor
