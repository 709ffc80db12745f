#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "gpu/sample.hpp"

namespace proctor::testing {

using GpuFields = std::map<std::string, std::string>;

// A sample of H100s, each with the fields in which it differs from a healthy and idle one. GPU N has the UUID
// GPU-N.
inline GpuSample sample_of(const std::vector<GpuFields>& gpus, Seconds started = {}, Seconds took = {}) {
  std::string output;
  for (size_t i = 0; i < gpus.size(); ++i) {
    GpuFields fields = gpus[i];
    const std::string index = fields.emplace("index", std::to_string(i)).first->second;
    fields.insert(
        {{"uuid", "GPU-" + index}, {"name", "H100"}, {"memory.total", "81559"}, {"memory.used", "1"}});
    std::vector<std::string> cells;
    for (const std::string& field : gpu_fields()) {
      cells.push_back(fields.emplace(field, "[N/A]").first->second);
    }
    output += join(cells, ", ") + "\n";
  }
  return {.gpus = parse_status_rows(output), .started = started, .finished = started + took};
}

}  // namespace proctor::testing
