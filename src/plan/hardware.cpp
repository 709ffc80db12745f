#include "plan/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "catalog/architecture.hpp"
#include "catalog/resource_match.hpp"
#include "plan/stage_tests.hpp"

namespace proctor {
namespace {

struct TypeMemory {
  std::string_view type;
  MemoryRange memory;
};

constexpr TypeMemory k_type_memory[] = {
    {"V100", {16'000, 32'768}},    {"T4", {15'000, 16'384}},         {"A10", {22'500, 24'576}},
    {"A10G", {22'500, 24'576}},    {"A30", {24'001, 24'576}},        {"A40", {45'000, 49'152}},
    {"A100", {40'001, 81'920}},    {"L4", {22'500, 24'576}},         {"L20", {45'000, 49'152}},
    {"L40", {45'000, 49'152}},     {"L40S", {45'000, 49'152}},       {"H20", {97'000, 147'456}},
    {"H100", {81'000, 98'304}},    {"H200", {143'000, 147'456}},     {"GH200", {97'000, 147'456}},
    {"B200", {180'001, 196'608}},  {"GB200", {180'001, 196'608}},    {"B300", {270'001, 294'912}},
    {"GB300", {250'001, 294'912}}, {"RTX4090", {23'000, 24'576}},    {"RTX5080", {15'800, 16'384}},
    {"RTX5090", {32'001, 32'768}}, {"RTXPro6000", {97'000, 98'304}},
};

}  // namespace

std::optional<MemoryRange> memory_of_type(std::string_view type_name) {
  for (const TypeMemory& row : k_type_memory) {
    if (equal_ignoring_case(row.type, type_name)) {
      return row.memory;
    }
  }
  return std::nullopt;
}

bool is_mig_instance(const Gpu& gpu) {
  return gpu.token.starts_with("MIG-");
}

int usable_together(const std::vector<Gpu>& gpus) {
  const auto whole = static_cast<int>(std::ranges::count_if(gpus, std::not_fn(is_mig_instance)));
  return gpus.empty() ? 0 : std::max(whole, 1);
}

bool suits(const Gpu& gpu, const StageDefinition& stage) {
  if (stage.takes_all_gpus()) {
    return true;
  }
  return stage.gpus > 0 && !(stage.is_multi_gpu() && is_mig_instance(gpu)) &&
         (!stage.gpu_type || stage.gpu_type->fits(gpu.name));
}

std::optional<std::string> shortfall(const StageDefinition& stage, const std::vector<Gpu>& gpus) {
  if (!stage.arch.empty() && stage.arch != k_own_architecture) {
    return fmt::format("needs the architecture {}; this machine is {}", stage.arch, k_own_architecture);
  }
  const auto suitable = std::ranges::count_if(gpus, [&](const Gpu& gpu) { return suits(gpu, stage); });
  const bool reachable = stage.nodes == 1 || stage.has_launcher;
  if (reachable && suitable * stage.nodes >= stage.gpus) {
    return std::nullopt;
  }
  const bool has_instances = stage.is_multi_gpu() && std::ranges::any_of(gpus, is_mig_instance);
  return fmt::format("needs {}; this {} {}{}", describe_hardware(stage.gpu, stage.gpus, stage.nodes),
                     reachable ? "machine has" : "is one machine, without a launcher and with",
                     describe(gpus),
                     has_instances ? ", but MIG instances cannot serve a multi-GPU stage" : "");
}

std::string describe_hardware(const std::string& gpu, int gpus, int nodes) {
  if (gpu == k_all_gpus) {
    return "all GPUs";
  }
  const std::string devices =
      gpus == 0 ? k_no_gpu : fmt::format("{} x {}", gpus, gpu == k_any_gpu ? "any GPU" : gpu);
  return nodes == 1 ? devices : fmt::format("{} on {} nodes", devices, nodes);
}

std::vector<ResourceRule> resource_rules_of(const Catalog& catalog, const StageDefinition& stage,
                                            const PlannedTest& test) {
  return rules_for_entry(catalog.config.project.resources, stage, test.holder.empty() ? test.id : test.holder,
                         *test.runner, test.split != Split::none);
}

}  // namespace proctor
