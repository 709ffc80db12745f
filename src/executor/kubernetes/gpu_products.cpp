#include "executor/kubernetes/gpu_products.hpp"

#include "base/text.hpp"

namespace proctor {
namespace {

// The driver's names. The label has a dash for each space.
constexpr const char* k_device_names[] = {
    "Tesla V100-PCIE-16GB",
    "Tesla V100-PCIE-32GB",
    "Tesla V100-SXM2-16GB",
    "Tesla V100-SXM2-32GB",
    "Tesla V100S-PCIE-32GB",
    "Tesla T4",
    "NVIDIA A10",
    "NVIDIA A10G",
    "NVIDIA A30",
    "NVIDIA A40",
    "NVIDIA A100 80GB PCIe",
    "NVIDIA A100-PCIE-40GB",
    "NVIDIA A100-SXM4-40GB",
    "NVIDIA A100-SXM4-80GB",
    "NVIDIA A100X",
    "NVIDIA L4",
    "NVIDIA L20",
    "NVIDIA L40",
    "NVIDIA L40S",
    "NVIDIA H20",
    "NVIDIA H20-3e",
    "NVIDIA H100",
    "NVIDIA H100 80GB HBM3",
    "NVIDIA H100 NVL",
    "NVIDIA H100 PCIe",
    "NVIDIA H200",
    "NVIDIA H200 NVL",
    "NVIDIA GH200 120GB",
    "NVIDIA GH200 144G HBM3e",
    "NVIDIA GH200 480GB",
    "NVIDIA B200",
    "NVIDIA GB200",
    "NVIDIA B300 SXM6 AC",
    "NVIDIA B300 SXM6 PC",
    "NVIDIA GB300",
    "NVIDIA GB10",
    "NVIDIA GeForce RTX 4090",
    "NVIDIA GeForce RTX 5080",
    "NVIDIA GeForce RTX 5090",
    "NVIDIA RTX 6000D",
    "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
    "NVIDIA RTX PRO 6000 Blackwell Server Edition",
    "NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
};

}  // namespace

// A project may narrow a built-in type. It cannot point one at other nodes, which the operator has not
// offered.
std::vector<std::string> gpu_products(const GpuType& type) {
  static const GpuTypes built_in_types;
  const GpuType* built_in = built_in_types.named(type.name);
  std::vector<std::string> products;
  for (const char* device : k_device_names) {
    if (type.fits(device) && (built_in == nullptr || built_in->fits(device))) {
      products.push_back(replace_all(device, " ", "-"));
    }
  }
  return products;
}

}  // namespace proctor
