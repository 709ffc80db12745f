#include "catalog/inventory.hpp"

#include <fmt/core.h>

#include <limits>
#include <map>

#include "base/text.hpp"
#include "catalog/config.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

void read_gpus(const YamlValue& value, std::vector<Gpu>& gpus) {
  if (!value.has_only({"name", "count", "compute_capability", "memory_mib"})) {
    return;
  }
  Gpu gpu;
  int count = 1;
  if (const auto name = value.require("name")) {
    assign(gpu.name, name->text());
  }
  if (const auto given = value.find("count")) {
    assign(count, given->integer(0, k_max_gpus));
  }
  if (const auto capability = value.find("compute_capability")) {
    gpu.capability = read_compute_capability(*capability);
  }
  if (const auto memory = value.find("memory_mib")) {
    assign(gpu.memory_mib, memory->integer(1, std::numeric_limits<int>::max()));
  }
  if (gpus.size() + static_cast<size_t>(count) > k_max_gpus) {
    value.error(fmt::format("an inventory describes one machine, within the limit of {} GPUs", k_max_gpus));
    return;
  }
  for (int i = 0; i < count; ++i) {
    gpu.index = static_cast<int>(gpus.size());
    gpu.token = std::to_string(gpu.index);
    gpus.push_back(gpu);
  }
}

}  // namespace

Inventory parse_inventory(const Source& source, Diagnostics& diagnostics) {
  Inventory inventory{.declared = true};
  const auto document = parse_yaml(source, diagnostics);
  if (!document) {
    return inventory;
  }
  const YamlValue root(*document, source, diagnostics);
  root.check_version();
  if (const auto gpus = root.has_only({"version", "gpus"}) ? root.require("gpus") : std::nullopt) {
    for (const YamlValue& item : gpus->items()) {
      read_gpus(item, inventory.gpus);
    }
  }
  return inventory;
}

std::string describe(const std::vector<Gpu>& gpus) {
  std::map<std::string, int> counts;
  for (const Gpu& gpu : gpus) {
    ++counts[gpu.name];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) {
    parts.push_back(fmt::format("{} x {}", count, name));
  }
  return parts.empty() ? "no GPU" : join(parts, ", ");
}

}  // namespace proctor
