#pragma once

#include <string>
#include <vector>

#include "catalog/waivers.hpp"

namespace proctor {

// The ways in which tools and people sort a waive file.
enum class WaiverOrder {
  bytes,       // as `LC_ALL=C sort` and pre-commit's sorter do
  name,        // by the name alone
  any_case,    // as editors do
  dictionary,  // letters and digits only, as `sort` does in most locales
  test,        // by the test, whatever the scope
};

std::string sort_key(const Waiver& waiver, WaiverOrder order);
// Returns the waivers that count when deciding whether a file is sorted. A scoped line that overrides an
// unscoped line of its test is left out, because it must stand below that line in any order.
std::vector<Waiver> sortable(const Waivers& waivers);
// Returns every order by which the waivers are sorted, the most common first.
std::vector<WaiverOrder> orders_of(const std::vector<Waiver>& waivers);

}  // namespace proctor
