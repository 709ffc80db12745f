#include "app/waive/lookup.hpp"

#include "app/typed_paths.hpp"

namespace proctor {

WaiverLookup::WaiverLookup(const Project& project, const Catalog& catalog, Date today)
    : index(catalog), resolver(index, path_context(project)), search(resolver, today) {}

void WaiverLookup::check(const WaiverFilter& filter, Diagnostics& diagnostics) const {
  for (const std::string& message : search.unmatched({filter.tests})) {
    diagnostics.error({}, message);
  }
  const auto without_waiver = search.unmatched({.bugs = filter.bugs});
  for (const std::string& message : without_waiver) {
    if (without_waiver.size() == filter.bugs.size()) {
      diagnostics.error({}, message);
    } else {
      diagnostics.warning({}, message);
    }
  }
}

}  // namespace proctor
