#pragma once

#include <string>
#include <vector>

#include "app/project.hpp"
#include "waivers/filter.hpp"

namespace proctor {

// What the waive commands need to find the tests and waivers that the user names. It points into the catalog.
struct WaiverLookup {
  WaiverLookup(const Project& project, const Catalog& catalog, Date today);
  WaiverLookup(const WaiverLookup&) = delete;

  // Reports each named test that has no waiver as an error. A bug without one gets only a warning, if another
  // of the filter's bugs has one.
  void check(const WaiverFilter& filter, Diagnostics& diagnostics) const;

  TestIndex index;
  TestResolver resolver;
  WaiverSearch search;
};

}  // namespace proctor
