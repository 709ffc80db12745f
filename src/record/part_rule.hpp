#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "catalog/resources.hpp"
#include "record/ids.hpp"

namespace proctor {

// One part of a split entry. Parts are numbered from 1.
struct PartRef {
  TestRef test;
  size_t part = 0;

  bool operator==(const PartRef&) const = default;
};

// When a part may run. A part that may run at any time has no rule.
struct PartRule {
  size_t part = 0;
  std::vector<PartRef> after;       // it starts when these have had their last attempts
  std::vector<PartRef> setups;      // those among `after` whose failure keeps it from starting
  std::vector<std::string> locks;   // it never runs beside a part of its suite that has one of these
  int processors = 1;               // the slots that it takes
  bool serial = false;              // nothing else runs in its suite or on its host meanwhile
  bool is_fixture = false;          // it sets up or cleans up for other parts, so --repeat does not apply
  std::optional<GpuDemand> demand;  // set unless the part takes what its entry started with
  // Set if the part does not run, because its pass in this run still holds. It then has no attempt.
  std::optional<RunId> reused_from;

  bool operator==(const PartRule&) const = default;
};

// What a listing says about the parts of one entry.
struct PartRules {
  std::vector<PartRule> rules;       // in the order of their parts
  std::vector<std::string> helpers;  // the cases that run only because a fixture needs them

  const PartRule& of(size_t part) const {
    static const PartRule k_unconstrained;
    const auto found = std::ranges::lower_bound(rules, part, {}, &PartRule::part);
    return found != rules.end() && found->part == part ? *found : k_unconstrained;
  }
};

}  // namespace proctor
