#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"
#include "catalog/catalog.hpp"

namespace proctor {

struct Project {
  std::string root;  // absolute, like `state`
  std::string state;
  bool untrusted = false;  // so its paths and links may not leave `root`

  bool may_reach(const std::string& from_root) const;
  std::string path(const std::string& from_root) const;
  std::string name(const Config& config) const;
};

// The nearest folder with a proctor.yml, from `start` (or the working directory) upwards. A `start` that has
// the default stages or test_lists folder needs none.
Result<Project> find_project(const std::optional<std::string>& start);

Config load_config(const Project& project, Diagnostics& diagnostics);
Catalog load_catalog(const Project& project, Diagnostics& diagnostics);

}  // namespace proctor
