#include "catalog/resources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catalog/inventory.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

std::optional<long long> read_memory_mib(const YamlValue& value) {
  constexpr double k_mib_per_gib = 1024;
  constexpr double k_most_gib = 1024;
  const auto gib = value.number();
  if (const bool is_in_range = gib > 0 && gib <= k_most_gib; gib && !is_in_range) {
    value.error(fmt::format("'gpu_memory_gib' is in GiB, and must be above 0 and at most {}, not {}",
                            k_most_gib, value.node().text));
    return std::nullopt;
  }
  return gib ? std::optional(std::llround(std::ceil(*gib * k_mib_per_gib))) : std::nullopt;
}

std::string read_marker(const YamlValue& value) {
  std::string name = value.text().value_or("");
  if (name.starts_with("pytest.mark.") || name.find_first_of(" \t*@()") != std::string::npos) {
    value.error(
        fmt::format("'{}' is not a marker's name; write one name, such as gpu2 for @pytest.mark.gpu2", name));
  }
  return name;
}

ResourceRule read_resource_rule(const YamlValue& value) {
  ResourceRule rule{.where = value.where()};
  if (!value.has_only({"test", "marker", "resource_group", "stages", "gpus", "gpu_memory_gib"})) {
    return rule;
  }
  const auto test = value.find("test");
  const auto marker = value.find("marker");
  const auto group = value.find("resource_group");
  const auto gpus = value.find("gpus");
  const auto memory = value.find("gpu_memory_gib");
  rule.test = test ? test->text().value_or("") : "";
  rule.marker = marker ? read_marker(*marker) : "";
  rule.resource_group = group ? group->text().value_or("") : "";
  rule.demand = {gpus ? gpus->integer(1, static_cast<int>(k_max_gpus)) : std::nullopt,
                 memory ? read_memory_mib(*memory) : std::nullopt};
  if (const auto stages = value.find("stages")) {
    rule.stages = stages->texts();
  }
  if (!test && !marker && !group) {
    value.error(R"(a 'resources' rule needs 'test', 'marker' or 'resource_group'; test: "*" matches all)");
  } else if (marker && group) {
    value.error("no test has both a pytest 'marker' and a CTest 'resource_group'; write two rules");
  } else if (!gpus && !memory) {
    value.error("a 'resources' rule needs 'gpus' or 'gpu_memory_gib'");
  }
  return rule;
}

}  // namespace

std::vector<ResourceRule> read_resources(const YamlValue& value) {
  constexpr size_t k_most_rules = 10'000;
  const std::vector<YamlValue> items = value.items();
  std::vector<ResourceRule> rules;
  if (items.size() > k_most_rules) {
    value.error(fmt::format("'resources' has more than {} rules; use patterns or markers", k_most_rules));
  } else {
    std::ranges::transform(items, std::back_inserter(rules), read_resource_rule);
  }
  return rules;
}

}  // namespace proctor
