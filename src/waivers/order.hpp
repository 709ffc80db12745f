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
// Without the scoped lines that have to stand below an unscoped one of their test, whatever the order.
std::vector<Waiver> sortable(const Waivers& waivers);
// Every order that the lines are in, the most usual first.
std::vector<WaiverOrder> orders_of(const std::vector<Waiver>& waivers);

}  // namespace proctor
