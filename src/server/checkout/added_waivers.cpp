#include "server/checkout/added_waivers.hpp"

#include <algorithm>
#include <set>

#include "waivers/diff.hpp"

namespace proctor {
namespace {

// Returns the definitions that would make a test run or use a GPU, themselves or through what they need.
std::set<size_t> costly_definitions(const Catalog& catalog) {
  std::set<size_t> costly;
  for (bool has_grown = true; has_grown;) {
    const size_t known = costly.size();
    for (size_t i = 0; i < catalog.definitions.size(); ++i) {
      const StageDefinition& stage = catalog.definitions[i];
      if (!stage.is_step() || stage.gpus > 0 || stage.takes_all_gpus() ||
          std::ranges::any_of(catalog.needs[i], [&](size_t need) {
            return costly.contains(catalog.stages[need].definition);
          })) {
        costly.insert(i);
      }
    }
    has_grown = costly.size() > known;
  }
  return costly;
}

}  // namespace

bool only_adds_waivers(const Waivers& before, const Catalog& after) {
  const TestIndex index(after);
  const WaiverDiff diff = diff_waivers(index, before, after.waivers);
  // A new waiver takes the place of a line without a marker.
  const auto is_addition = [](const LineChange& change) {
    return change.after != nullptr && change.after->marker &&
           (change.before == nullptr || !change.before->marker);
  };
  return !diff.lines.empty() && std::ranges::all_of(diff.lines, is_addition) &&
         std::ranges::all_of(diff.effects, [](const EffectChange& change) {
           return change.after == Marker::skip || (change.after && !change.before);
         });
}

void select_only_checks(Catalog& catalog, const std::string& waive_file) {
  std::set<size_t> left_out = costly_definitions(catalog);
  for (const std::vector<size_t>& needs : catalog.needs) {
    for (const size_t need : needs) {
      const size_t needed = catalog.stages[need].definition;
      if (const auto& outputs = catalog.definitions[needed].outputs; !outputs || !outputs->empty()) {
        left_out.insert(needed);
      }
    }
  }
  // Only the first rule that matches applies, so the project's own rules must leave these stages out too.
  auto& rules = catalog.config.policy.changes.only;
  rules.push_back({.paths = {waive_file}, .where = {"it only adds waivers"}});
  for (ChangeRules::Only& rule : rules) {
    for (const size_t definition : left_out) {
      rule.drop.push_back(catalog.definitions[definition].name);
    }
  }
}

}  // namespace proctor
