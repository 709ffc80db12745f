#pragma once

#include <string>

#include "record/ids.hpp"

namespace proctor {

// The folder for the files that a local run's tests need while they run. It is not among the logs, so those
// may be deleted at any time.
inline std::string exchange_folder_in(const std::string& store, RunId run) {
  return store + "/.exchange-" + std::to_string(run);
}

}  // namespace proctor
