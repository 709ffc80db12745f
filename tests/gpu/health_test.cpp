#include "gpu/health.hpp"

#include "support/catch.hpp"
#include "support/gpu_samples.hpp"

namespace proctor::testing {

TEST_CASE("each sign of a sick GPU is a fault, and an unreadable value is none") {
  const auto fault = [](const std::string& field, const std::string& value) {
    const auto faults = gpu_faults(sample_of({GpuFields{{field, value}}}), {"GPU-0"});
    return faults.empty() ? "" : faults.front().reason;
  };
  CHECK(fault("temperature.gpu", "[GPU requires reset]") == "it needs a reset");
  CHECK(fault("reset_status.reset_required", "Yes") == "it needs a reset");
  CHECK(fault("memory.used", "[GPU is lost]") == "it has fallen off the bus");
  CHECK(fault("memory.total", "[Unknown Error]") == "nvidia-smi gives 'Unknown Error' for its memory.total");
  CHECK(fault("gpu_recovery_action", "Drain and Reset") == "it needs the recovery action 'Drain and Reset'");
  CHECK(fault("ecc.errors.uncorrected.volatile.total", "1") == "it has 1 uncorrectable ECC error");
  CHECK(fault("remapped_rows.failure", "1") == "it has faulty memory that could not be remapped");
  CHECK(fault("retired_pages.pending", "Yes") == "it needs a reset to take faulty memory out of use");
  CHECK(fault("uuid", "GPU-9") == "nvidia-smi no longer lists it");
  CHECK(fault("temperature.gpu", "[Unknown Error]").empty());
  for (const std::string& field : gpu_fields()) {
    for (const char* value : {"[N/A]", "[Not Supported]", "[Insufficient Permissions]", "No", "None", "0"}) {
      CHECK((field == "index" || field == "uuid" || fault(field, value).empty()));
    }
  }
  CHECK(gpu_faults({.answer = GpuSample::Answer::timed_out}, {"GPU-0"}).empty());
}

TEST_CASE("only the faults of visible GPUs count") {
  const GpuSample sample = sample_of({{}, {{"pstate", "[GPU requires reset]"}}, {{"index", "3"}}});
  const auto usable = [&](const std::optional<std::string>& visible) {
    Diagnostics ignored;
    const UsableGpus found = usable_gpus(sample, visible, ignored);
    return join(uuids_of(found.gpus), " ") + ": " + found.faults;
  };
  CHECK(
      usable({}) ==
      "GPU-0 GPU-3: GPU 2 is lost; nvidia-smi does not list it; GPU 1 (H100) is not used: it needs a reset");
  CHECK(usable("3,0") == "GPU-3 GPU-0: ");
  CHECK(usable("0,-1,2") == "GPU-0: ");
  CHECK(usable("2,3") == "GPU-3: GPU 2 is lost; nvidia-smi does not list it");
  CHECK(usable("GPU-1") == ": GPU 1 (H100) is not used: it needs a reset");
  CHECK(usable("MIG-a").starts_with(": "));
  CHECK(first_offline_index(sample) == 1);
}

TEST_CASE("memory is unlisted if no driver, display or listed process explains it") {
  const auto unlisted = [](const GpuFields& fields, const std::string& users = "") {
    GpuSample sample = sample_of({fields});
    sample.users = parse_user_rows(users);
    return unlisted_memory(sample, "GPU-0").value_or(0);
  };
  CHECK(unlisted({{"memory.used", "1200"}}) == 0);
  CHECK(unlisted({{"memory.used", "5000"}}) == 5000);
  CHECK(unlisted({{"memory.used", "5000"}, {"display_active", "Enabled"}}) == 0);
  CHECK(unlisted({{"memory.used", "50000"}, {"display_active", "Enabled"}}) == 50000);
  CHECK(unlisted({{"memory.used", "50000"}, {"addressing_mode", "ATS"}}) == 0);
  CHECK(unlisted({{"memory.used", "[N/A]"}}) == 0);
  CHECK(unlisted({{"memory.used", "5000"}}, "GPU-0, 7, a, b, 4800") == 0);
  CHECK(unlisted({{"memory.used", "5000"}}, "GPU-0, 7, mps, [N/A]") == 0);
  CHECK(unlisted({{"memory.used", "5000"}}, "GPU-0, 7, mps, 30\nGPU-1, 8, other, 4000") == 4970);
}

}  // namespace proctor::testing
