#pragma once

#include <string>
#include <vector>

#include "catalog/source.hpp"

namespace proctor {

// The pipeline's file of stages that are off for maintenance.
struct MaintenanceList {
  struct Pattern {
    std::string text;  // over the names of shards
    Location where;
  };

  std::string reason = "under maintenance";
  std::vector<Pattern> patterns;
};

MaintenanceList parse_maintenance_list(const Source& source);

}  // namespace proctor
