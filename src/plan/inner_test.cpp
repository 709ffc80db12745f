#include "plan/inner_test.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {

std::optional<PlannedTest> test_inside(const PlannedTest& entry, const std::string& name,
                                       const Waivers& waivers, const WaiverTarget& target) {
  if (!entry.runner->kind.has_node_ids || !target_path(name).ends_with(".py") || contains(name, "*")) {
    return std::nullopt;
  }
  const PytestEntry outer = parse_pytest_entry(entry.id).value_or(PytestEntry{});
  const bool is_plain =
      entry.id == k_whole_pytest_suite || (!outer.own_arguments && outer.option_words().empty());
  if (!is_plain ||
      std::ranges::none_of(outer.targets, [&](const std::string& part) { return lies_within(name, part); })) {
    return std::nullopt;
  }
  PlannedTest test{.id = name,
                   .where = entry.where,
                   .runner = entry.runner,
                   .timeout = entry.timeout,
                   .isolated = entry.isolated};
  // An XFAIL on the entry expects a failure somewhere in it, which says nothing about this part.
  if (entry.waiver && entry.waiver->marker != Marker::xfail) {
    test.waiver = entry.waiver;
  } else {
    test.waiver = waiver_of_case(case_waivers(waivers, entry.id, target), entry.id, name);
  }
  return test;
}

}  // namespace proctor
