#include "tests/support/harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace kernels::testing {
namespace {

constexpr int k_skip_status = 77;
constexpr int k_mismatch_status = 78;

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
      if (const auto* mismatch = dynamic_cast<const BuildMismatch*>(&error)) {
        exit_for(*mismatch);
      }
      throw;
    }
    skip(std::string("no GPU was granted and none can be opened: ") + error.what());
  }
}

// Code that was compiled for an older chip would pass without using the hardware that it is meant to test.
void require_code_for(Feature feature) {
  if (why_unsupported(feature, code_architecture())) {
    exit_for(BuildMismatch("its code would not use this GPU's instructions for the format under test: " +
                           rebuild_advice()));
  }
}

}  // namespace

void print_line(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void skip(const std::string& reason) {
  print_line("SKIPPED: " + reason);
  std::exit(k_skip_status);
}

void exit_for(const BuildMismatch& mismatch) {
  print_line(std::string("error: ") + mismatch.what());
  std::_Exit(k_mismatch_status);  // several rank threads may get here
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
  return require_all_gpus(2);
}

int require_all_gpus(int least) {
  const int count = require_devices(std::max(least, granted_count()));
  for (int device = count - 1; device >= 0; --device) {
    open_device(device);
  }
  return count;
}

void open_device(int device) {
  const std::string name = "device " + std::to_string(device);
  try {
    select_device(device);
    const DeviceInfo info = describe_current_device();
    print_line(name + ": " + info.name + " (sm_" + std::to_string(info.architecture) + ")");
    code_architecture();
  } catch (const BuildMismatch& mismatch) {
    exit_for(mismatch);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(name + " does not open: " + error.what());
  }
}

void require_gpu() {
  require_devices(1);
  open_device(0);
}

void require_gpu(Feature feature) {
  require_gpu();
  if (const auto reason = why_unsupported(feature, device_architecture())) {
    skip(*reason);
  }
  require_code_for(feature);
}

void require_gpu_for_e4m3() {
  require_gpu();
  if (why_unsupported(Feature::Fp8, device_architecture())) {
    print_line("this GPU has no FP8 instructions, so e4m3 is converted in software");
  } else {
    require_code_for(Feature::Fp8);
  }
}

double number_setting(const char* variable, double otherwise, double highest, const std::string& expected) {
  const char* text = std::getenv(variable);
  if (text == nullptr) {
    return otherwise;
  }
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (*end == '\0' && number > 0 && number <= highest) {
    return number;
  }
  throw std::runtime_error(std::string(variable) + " is '" + text + "'; expected " + expected);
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
