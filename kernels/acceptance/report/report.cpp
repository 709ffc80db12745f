#include "acceptance/report/report.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace kernels::acceptance {

SpeedNames names_of(Speed speed) {
  switch (speed) {
    case Speed::HostToDevice:
      return {"the copy from the host", "From host", "host_to_device", "GB/s"};
    case Speed::DeviceToHost:
      return {"the copy to the host", "To host", "device_to_host", "GB/s"};
    case Speed::DeviceCopy:
      return {"the copy on the device", "On device", "device_copy", "GB/s"};
    case Speed::GemmBf16:
      return {"the BF16 GEMM", "BF16", "gemm_bf16", "TFLOP/s"};
    case Speed::GemmFp8:
      return {"the FP8 GEMM", "FP8", "gemm_fp8", "TFLOP/s"};
    case Speed::GemmNvfp4:
      return {"the NVFP4 GEMM", "NVFP4", "gemm_nvfp4", "TFLOP/s"};
    case Speed::PeerCopy:
      return {"the peer copy", "Copy", "peer_copy", "GB/s"};
    case Speed::PeerRead:
      return {"the kernel's peer read", "Kernel read", "peer_read", "GB/s"};
  }
  throw std::logic_error("a speed has no names");
}

// CUDA calls an instance, for example, "NVIDIA H100 80GB HBM3 MIG 1g.10gb".
bool is_mig_instance(const Gpu& gpu) {
  return gpu.model.find(" MIG ") != std::string::npos;
}

Speeds lowest_speeds(const Report& report) {
  Speeds lowest;
  const auto include = [&](const Speeds& speeds) {
    for (const auto& [speed, value] : speeds) {
      double& low = lowest.try_emplace(speed, value).first->second;
      low = std::min(low, value);
    }
  };
  for (const Gpu& gpu : report.gpus) {
    include(gpu.speeds);
  }
  for (const Pair& pair : report.pairs) {
    include(pair.speeds);
  }
  return lowest;
}

double algorithm_bandwidth(std::size_t bytes, Seconds time) {
  return static_cast<double>(bytes) / time.count() / 1e9;
}

double bus_bandwidth(std::size_t bytes, Seconds time, std::size_t ranks) {
  const auto count = static_cast<double>(ranks);
  return algorithm_bandwidth(bytes, time) * 2 * (count - 1) / count;
}

std::string gpu_name(int gpu) {
  return "GPU " + std::to_string(gpu);
}

std::string subject_name(const std::vector<int>& gpus) {
  if (gpus.empty()) {
    return "the node";
  }
  return gpu_name(gpus[0]) + (gpus.size() > 1 ? " -> " + gpu_name(gpus[1]) : "");
}

std::string fixed(double value, int decimals) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

std::string size_text(std::size_t bytes) {
  constexpr std::array k_units{" B", " KiB", " MiB", " GiB"};
  std::size_t unit = 0;
  for (; bytes > 0 && bytes % 1024 == 0 && unit + 1 < k_units.size(); ++unit) {
    bytes /= 1024;
  }
  return std::to_string(bytes) + k_units[unit];
}

}  // namespace kernels::acceptance
