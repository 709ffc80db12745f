#include "tests/support/harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace kernels::testing {
namespace {

constexpr int k_skip_status = 77;

void print_line(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

int granted_count() {
  const char* text = std::getenv("PROCTOR_GPUS");
  return text == nullptr ? 0 : std::atoi(text);
}

bool was_granted_gpus() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return granted_count() > 0 || (visible != nullptr && *visible != '\0');
}

int reachable_devices() {
  try {
    return device_count();
  } catch (const std::runtime_error& error) {
    if (was_granted_gpus()) {
      throw;
    }
    skip(std::string("no GPU was granted and none can be opened: ") + error.what());
  }
}

}  // namespace

void skip(const std::string& reason) {
  print_line("SKIPPED: " + reason);
  std::exit(k_skip_status);
}

void cannot_run(const std::string& reason) {
  if (granted_count() > 0) {
    throw std::runtime_error(reason);
  }
  skip(reason);
}

int require_devices(int least) {
  if (is_emulated() && granted_count() > 0) {
    throw std::runtime_error("an emulated test cannot count for a stage with GPUs; list it in a CPU- stage");
  }
  const int count = reachable_devices();
  if (count < least) {
    cannot_run("needs " + std::to_string(least) + " GPUs; CUDA sees " + std::to_string(count));
  }
  return count;
}

int require_several_gpus() {
  const int count = require_devices(std::max(2, granted_count()));
  for (int device = count - 1; device >= 0; --device) {
    open_device(device);
  }
  return count;
}

void open_device(int device) {
  select_device(device);
  const DeviceInfo info = describe_current_device();
  print_line("device " + std::to_string(device) + ": " + info.name + " (sm_" +
             std::to_string(info.architecture) + ")");
}

void require_gpu() {
  require_devices(1);
  open_device(0);
}

void require_gpu(Feature feature) {
  require_gpu();
  if (const auto reason = why_unsupported(feature, describe_current_device().architecture)) {
    skip(*reason);
  }
}

bool uses_full_sizes() {
  return !is_emulated() || std::getenv("PROCTOR_EMULATED_FULL_SIZE") != nullptr;
}

std::string metric_line(const std::string& name, double value, const std::string& unit) {
  if (!std::isfinite(value)) {
    throw std::invalid_argument("metric " + name + " is not finite");
  }
  return "proctor-metric: " + name + " " + std::to_string(value) + (unit.empty() ? "" : " " + unit);
}

void report_speed(const std::string& name, double value, const std::string& unit) {
  const std::string line = metric_line(name, value, unit);
  if (!is_emulated()) {
    print_line(line);
  }
}

}  // namespace kernels::testing
