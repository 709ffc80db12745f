#include "plan/waiver_order.hpp"

#include <algorithm>
#include <functional>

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
  std::ranges::copy_if(waivers.all(), std::back_inserter(kept), [&](const Waiver& waiver) {
    return waiver.scope.empty() ||
           std::ranges::none_of(waivers.naming(waiver.test), [&](const Waiver* other) {
             return other->scope.empty() && other->marker != waiver.marker &&
                    other->where.line < waiver.where.line;
           });
  });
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
