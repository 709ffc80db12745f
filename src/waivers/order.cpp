#include "waivers/order.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"

namespace proctor {

std::string sort_key(const Waiver& waiver, WaiverOrder order) {
  switch (order) {
    case WaiverOrder::bytes:
      return waiver.line;
    case WaiverOrder::name:
      return waiver.name();
    case WaiverOrder::any_case:
      return lower(waiver.line);
    case WaiverOrder::test:
      return waiver.test;
    case WaiverOrder::dictionary:
      break;
  }
  std::string key = lower(waiver.line);
  std::erase_if(key, std::not_fn(is_alphanumeric));
  return key;
}

std::vector<Waiver> sortable(const Waivers& waivers) {
  std::vector<Waiver> kept;
  std::map<std::string_view, std::set<std::optional<Marker>>> unscoped;  // the markers so far, by test
  for (const Waiver& waiver : waivers.all()) {
    auto& above = unscoped[waiver.test];
    if (waiver.scope.empty()) {
      above.insert(waiver.marker);
    }
    if (waiver.scope.empty() || above.size() == above.count(waiver.marker)) {
      kept.push_back(waiver);
    }
  }
  return kept;
}

std::vector<WaiverOrder> orders_of(const std::vector<Waiver>& waivers) {
  std::vector orders{WaiverOrder::bytes, WaiverOrder::name, WaiverOrder::any_case, WaiverOrder::dictionary,
                     WaiverOrder::test};
  std::erase_if(orders, [&](WaiverOrder order) {
    return !std::ranges::is_sorted(waivers, {},
                                   [&](const Waiver& waiver) { return sort_key(waiver, order); });
  });
  return orders;
}

}  // namespace proctor
