#include "plan/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "catalog/architecture.hpp"

namespace proctor {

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

}  // namespace proctor
