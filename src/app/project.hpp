#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"
#include "catalog/catalog.hpp"

namespace proctor {

struct Project {
  std::string root;  // absolute, like `state`
  std::string state;
  bool untrusted = false;  // if so, its paths and links must not lead out of `root`

  bool may_reach(const std::string& from_root) const;
  std::string path(const std::string& from_root) const;
  std::string name(const Config& config) const;
};

// Finds the nearest folder with a proctor.yml, from `start` (or the working directory) upwards. If `start`
// has the default `stages` or `test_lists` folder, it is the root even without that file.
Result<Project> find_project(const std::optional<std::string>& start);

Config load_config(const Project& project, Diagnostics& diagnostics);
Catalog load_catalog(const Project& project, Diagnostics& diagnostics);
// Reads the project's other files with these settings in place of those in its proctor.yml.
Catalog load_catalog(const Project& project, Config config, Diagnostics& diagnostics);

}  // namespace proctor
