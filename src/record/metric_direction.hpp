#pragma once

// The direction in which a metric improves.

#include "catalog/config.hpp"
#include "record/record.hpp"

namespace proctor {

// Follows `better`, or else a lone `min` or `max`, the unit, and the name, in that order.
Better better_direction(const Floor& floor, const Metric& metric);

// True if the floor's only bound suggests one direction and the unit the other, as `max` does with "GB/s".
// A wrong guess would let every regression pass, so the floor must then have `better`.
bool is_direction_unclear(const Floor& floor, const Metric& metric);

}  // namespace proctor
