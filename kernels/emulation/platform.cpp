#include "emulation/platform.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string>

namespace kernels::emulation {
namespace {

int number_in(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoi(text) : otherwise;
}

}  // namespace

int architecture() {
  return number_in("PROCTOR_EMULATED_SM", 121);
}

std::vector<int> built_architectures() {
  const char* text = std::getenv("PROCTOR_EMULATED_BUILT_FOR");
  if (text == nullptr) {
    return {architecture()};
  }
  std::vector<int> built;
  std::istringstream list(text);
  for (std::string item; std::getline(list, item, ',');) {
    built.push_back(std::atoi(item.c_str()));
  }
  return built;
}

int driver_version() {
  return number_in("PROCTOR_EMULATED_DRIVER", toolkit_version());
}

int toolkit_version() {
  return number_in("PROCTOR_EMULATED_TOOLKIT", 13000);
}

int nccl_library_version() {
  return number_in("PROCTOR_EMULATED_NCCL", 22809);
}

const char* unified_meminfo() {
  return std::getenv("PROCTOR_EMULATED_MEMINFO");
}

bool driver_serves_runtime() {
  return driver_version() / 1000 >= toolkit_version() / 1000;
}

// Machine code runs on the later chips of its own major version. On any other later chip the driver compiles
// the PTX, which it cannot do if it is older than the toolkit.
LoadedCode load_code() {
  const int chip = architecture();
  int newest = 0;
  for (const int built : built_architectures()) {
    newest = built <= chip ? std::max(newest, built) : newest;
  }
  if (newest == 0) {
    return {cudaErrorNoKernelImageForDevice, 0};
  }
  if (newest / 10 != chip / 10 && driver_version() < toolkit_version()) {
    return {cudaErrorUnsupportedPtxVersion, 0};
  }
  return {cudaSuccess, newest};
}

}  // namespace kernels::emulation
