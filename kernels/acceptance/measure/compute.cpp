#include "acceptance/measure/compute.hpp"

#include <cmath>
#include <numeric>

#include "acceptance/cuda/e2m1.hpp"
#include "acceptance/cuda/matmul.hpp"
#include "acceptance/cuda/repeats.hpp"
#include "acceptance/cuda/transfers.hpp"
#include "acceptance/unavailable.hpp"
#include "reference/expected.hpp"
#include "reference/number_format.hpp"
#include "tests/support/harness.hpp"

namespace kernels::acceptance {

using testing::test_size;

Speed speed_of(GemmFormat format) {
  if (format == GemmFormat::Bf16) {
    return Speed::GemmBf16;
  }
  return format == GemmFormat::Fp8 ? Speed::GemmFp8 : Speed::GemmNvfp4;
}

bool has_tensor_cores_for(GemmFormat format, int architecture) {
  constexpr int k_first_with_bf16 = 80;
  if (format == GemmFormat::Bf16) {
    return architecture >= k_first_with_bf16;
  }
  return !why_unsupported(format == GemmFormat::Fp8 ? Feature::Fp8 : Feature::Nvfp4, architecture);
}

Faults sustain_gemm(Gpu& gpu, const GemmProblem& problem, Seconds time) {
  const GemmShape& shape = problem.shape;
  const Buffer<std::uint16_t> output(shape.m * shape.n);
  const auto multiply = prepare_matmul(problem, output.memory());
  const PeriodicCheck check(problem.expected);
  multiply();  // cuBLASLt loads its kernel here
  check.enqueue(output.memory());

  const std::vector<DeviceTimer> batch(test_size(32, 1));
  std::vector<Seconds> times;
  Seconds total{};
  do {
    for (const DeviceTimer& timer : batch) {
      timer.start();
      multiply();
      timer.stop();
      check.enqueue(output.memory());
    }
    for (const DeviceTimer& timer : batch) {
      total += times.emplace_back(timer.elapsed());
    }
  } while (total < time);

  const auto warm = times.begin() + std::ssize(times) / 2;
  const Seconds mean = std::accumulate(warm, times.end(), Seconds{}) / (times.end() - warm);
  const Speed speed = speed_of(problem.format);
  gpu.speeds[speed] = 2 * static_cast<double>(shape.m * shape.n * shape.k) / mean.count() / 1e12;

  const PatternErrors errors = check.errors();
  if (errors.wrong_words == 0) {
    return {};
  }
  const std::size_t element = errors.first_word * 4;
  return {std::string(names_of(speed).description) + " is wrong: in " + std::to_string(times.size() + 1) +
          " products, " + std::to_string(errors.wrong_words) +
          " of the groups of four elements differed from the reference; the first starts at row " +
          std::to_string(element % shape.m) + ", column " + std::to_string(element / shape.m)};
}

Faults check_e2m1(Gpu& gpu) {
  const auto& format = reference::NumberFormat::e2m1();
  std::vector<float> cases = format.boundary_values();
  // With an odd number of cases, each is converted in both halves of a byte.
  cases.insert(cases.end(), {6, -6, 7, -7, 1e30F, INFINITY, -INFINITY});

  // There are enough values to reach every multiprocessor.
  std::vector<float> values(test_size<std::size_t>(1 << 20, 2 * cases.size()));
  std::vector<std::uint8_t> codes(values.size() / 2);
  std::vector<float> rounded(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = cases[i % cases.size()];
    const std::uint8_t code = format.nearest(values[i]);
    codes[i / 2] |= code << (i % 2 * 4);
    rounded[i] = static_cast<float>(format.value(code));
  }

  const std::optional<E2m1RoundTrip> actual = convert_e2m1_in_hardware(values);
  if (!actual) {
    throw Unavailable("the build has no code for sm_" + std::to_string(gpu.architecture) +
                      "a; build the suite with a CUDA Toolkit that knows this GPU");
  }
  Faults faults;
  if (const std::string wrong = reference::mismatches(actual->codes, codes); !wrong.empty()) {
    faults.push_back("the conversion to e2m1 is wrong: " + wrong);
  } else if (const std::string back = reference::mismatches(actual->values, rounded); !back.empty()) {
    faults.push_back("the conversion from e2m1 is wrong: " + back);
  }
  gpu.converts_e2m1 = faults.empty();
  return faults;
}

}  // namespace kernels::acceptance
