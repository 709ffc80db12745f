#include "gpu/memory_meter.hpp"

#include "support/catch.hpp"
#include "support/gpu_samples.hpp"

namespace proctor::testing {

TEST_CASE("an attempt's peak is the most that its own processes held on one GPU") {
  GpuMemoryMeter meter;
  const auto observe = [&](double time, std::vector<GpuUser> users) {
    GpuSample sample = sample_of({{}, {}, {}}, Seconds(time));
    sample.users = std::move(users);
    meter.observe(sample);
  };
  meter.begin(10, {"GPU-0", "GPU-1", "GPU-2"}, false, Seconds(1));
  meter.begin(20, {"GPU-0"}, false, Seconds(1));
  meter.begin(30, {"GPU-0"}, false, Seconds(1));
  observe(0.5, {{"GPU-0", 11, "earlier", 9000, {11, 10}}});
  observe(2, {{"GPU-0", 11, "a", 300, {11, 10}},
              {"GPU-0", 12, "b", 400, {12, 11, 10}},
              {"GPU-1", 12, "b", 600, {12, 11, 10}},
              {"GPU-0", 21, "neighbour", 5000, {21, 20}}});
  observe(3, {{"GPU-0", 11, "a", 100, {11, 10}}});
  const MemoryUse use = meter.end(10);
  CHECK((use.peak_mib == 700 && use.gpus_used == 2));
  CHECK(meter.end(20).peak_mib == 5000);
  CHECK_FALSE(meter.end(30).peak_mib);
  CHECK_FALSE(meter.latest_begin());
}

TEST_CASE("the rise of a GPU's memory counts only for an attempt that is alone on it") {
  const auto peak = [](bool is_alone, std::vector<GpuUser> users) {
    GpuMemoryMeter meter;
    meter.observe(sample_of({GpuFields{{"memory.used", "500"}}}));
    meter.begin(10, {"GPU-0"}, is_alone, Seconds(1));
    GpuSample sample = sample_of({GpuFields{{"memory.used", "4500"}}}, Seconds(2));
    sample.users = std::move(users);
    meter.observe(sample);
    return meter.end(10).peak_mib.value_or(0);
  };
  CHECK(peak(true, {}) == 4000);
  CHECK(peak(true, {{"GPU-0", 77, "the host's id", 3900}}) == 4000);
  CHECK(peak(true, {{"GPU-0", 77, "foreign", 3900, {77, 1}}}) == 0);
  CHECK(peak(false, {}) == 0);
}

}  // namespace proctor::testing
