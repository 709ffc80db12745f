#include "executor/local/gpu_vacancy.hpp"

#include <unistd.h>

#include "support/catch.hpp"
#include "support/gpu_samples.hpp"

namespace proctor::testing {
namespace {

using Vacancy = GpuVacancy::Finding::Kind;

GpuSample sample_with_memory(const char* mib, double started, double took) {
  return sample_of({GpuFields{{"memory.used", mib}}}, Seconds(started), Seconds(took));
}

}  // namespace

TEST_CASE("no test waits for a slow nvidia-smi, unless the last one may have left memory") {
  const BranchPolicy policy;
  GpuVacancy gpu("GPU-0", policy);
  GpuSample during = sample_with_memory("70000", 1, 2);
  gpu.note_use(Seconds(4));
  CHECK(gpu.find(during, true, Seconds(4)).kind == Vacancy::free);
  gpu.note_doubt();
  CHECK(gpu.find(during, true, Seconds(4)).wanted_sample == Seconds(4));
  CHECK(gpu.find(during, true, Seconds(9)).kind == Vacancy::undecided);
  CHECK(gpu.find(during, false, Seconds(9)).kind == Vacancy::free);
  during.users = {{"GPU-0", ::getpid(), "foreign"}};
  CHECK(gpu.find(during, true, Seconds(9)).kind == Vacancy::occupied);
}

TEST_CASE("waits for a quick nvidia-smi take a small share of a GPU's time") {
  const BranchPolicy policy;
  const auto waits_in_100_tests = [&](double test_takes) {
    GpuVacancy gpu("GPU-0", policy);
    int waits = 0;
    for (int test = 1; test <= 100; ++test) {
      const double ended = test * test_takes;
      gpu.note_use(Seconds(ended));
      if (gpu.find(sample_with_memory("9000", ended - 0.3, 0.2), true, Seconds(ended)).kind !=
          Vacancy::free) {
        ++waits;
        CHECK(gpu.find(sample_with_memory("1", ended, 0.2), true, Seconds(ended + 0.2)).kind ==
              Vacancy::free);
      }
    }
    return waits;
  };
  CHECK(waits_in_100_tests(60) == 100);
  CHECK(waits_in_100_tests(1) <= 15);
}

TEST_CASE("memory that stays after a test is first awaited, then named, and at last given up on") {
  const BranchPolicy policy;
  GpuVacancy gpu("GPU-0", policy);
  const auto find = [&](const char* mib, double now) {
    return gpu.find(sample_with_memory(mib, now, 0), true, Seconds(now));
  };
  gpu.note_use(Seconds(1));
  CHECK(find("9000", 2).kind == Vacancy::undecided);
  const auto named = find("9000", 10);
  CHECK((named.kind == Vacancy::occupied && !named.is_lasting));
  CHECK(named.occupant == "an unlisted process with 9000 MiB");
  CHECK(find("9000", 40).is_lasting);
  CHECK(find("300", 41).kind == Vacancy::free);
  CHECK(gpu.idle_mib() == 300);
}

}  // namespace proctor::testing
