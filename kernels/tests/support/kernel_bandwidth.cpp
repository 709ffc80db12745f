// Every input is one tile of rows, repeated until it is far larger than any L2 cache. The host computes the
// reference for one tile, and the device compares every output with its repetition.
#include "tests/support/kernel_bandwidth.hpp"

#include <numeric>

#include "ops/fp8.hpp"
#include "ops/nvfp4.hpp"
#include "ops/rmsnorm.hpp"
#include "ops/routing.hpp"
#include "ops/softmax.hpp"
#include "reference/quantise.hpp"
#include "reference/rowwise.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/memory_share.hpp"
#include "tests/support/timing.hpp"

namespace kernels::testing {
namespace {

using Floats = std::vector<float>;

struct Tiling {
  Shape tile;
  std::size_t count;

  Shape whole() const { return {tile.rows * count, tile.columns}; }
};

// Returns `count` copies of the first part, followed by as many of the next.
template <class... Elements>
DeviceMemory repeated(std::size_t count, const std::vector<Elements>&... parts) {
  DeviceMemory memory(count * ((parts.size() * sizeof(Elements)) + ...));
  std::size_t offset = 0;
  const auto append = [&](const void* part, std::size_t bytes) {
    for (std::size_t i = 0; i < count; ++i, offset += bytes) {
      memory.write(offset, part, bytes);
    }
  };
  (append(parts.data(), parts.size() * sizeof(Elements)), ...);
  return memory;
}

template <class T>
T* as(const DeviceMemory& memory, std::size_t offset = 0) {
  return reinterpret_cast<T*>(memory.data() + offset);
}

// Times a copy that reads half of `bytes` and writes the other half.
Timing time_copy(std::size_t bytes) {
  const std::size_t count = bytes / 2 / sizeof(std::uint64_t);
  const Buffer<std::uint64_t> source(count);
  write_pattern(source.data(), count, k_address_pattern);
  return time_and_verify(
      source.memory().bytes(), [&](const DeviceMemory& target) { target.copy_from(source.memory()); },
      [&](const DeviceMemory& target) { return differences(target, source.memory()); });
}

// `read_bytes` leaves out the small vectors that stay in the cache.
std::string measure(const std::string& name, std::size_t read_bytes, const DeviceMemory& expected,
                    const TimedWork& work) {
  const std::size_t bytes = read_bytes + expected.bytes();
  const Timing kernel = time_and_verify(
      expected.bytes(), work, [&](const DeviceMemory& output) { return differences(output, expected); });
  const Timing copy = time_copy(bytes);
  if (!kernel.faults.empty() || !copy.faults.empty()) {
    return kernel.faults.empty() ? "the copy beside " + name + ", " + copy.faults
                                 : name + ", " + kernel.faults;
  }
  report_speed("kernel." + name + ".bandwidth", kernel.gigabytes_per_second(bytes), "GB/s");
  report_speed("kernel." + name + ".device_copy", copy.gigabytes_per_second(bytes), "GB/s");
  report_speed("kernel." + name + ".share_of_copy", 100 * copy.mean / kernel.mean, "%");
  return "";
}

// For a kernel whose reference has a tolerance. Its result for the first tile must be within that, and all
// other tiles must have the same bits.
std::string measure_inexact(const std::string& name, const Tiling& tiling, std::size_t read_bytes,
                            const std::vector<reference::Expected>& expected,
                            const std::function<void(Shape, float* output)>& kernel) {
  const Buffer<float> first(expected.size());
  kernel(tiling.tile, first.data());
  const Floats tile = first.download();
  if (const std::string wrong = reference::mismatches(tile, expected); !wrong.empty()) {
    return name + ": " + wrong + "\n";
  }
  return measure(name, read_bytes, repeated(tiling.count, tile),
                 [&](const DeviceMemory& output) { kernel(tiling.whole(), as<float>(output)); });
}

std::string measure_rowwise(const Tiling& tiling) {
  constexpr float k_epsilon = 1e-6F;
  const Floats tile = Random(1).floats(tiling.tile.size(), 12);
  const Floats weights = Random(2).floats(tiling.tile.columns, 2);
  const DeviceMemory input = repeated(tiling.count, tile);
  const Buffer<float> weight(weights);
  const std::string faults = measure_inexact(
      "rmsnorm", tiling, input.bytes(), reference::rmsnorm(tile, weights, tiling.tile, k_epsilon),
      [&](Shape shape, float* output) {
        rmsnorm(as<float>(input), weight.data(), shape, k_epsilon, output);
      });
  return faults +
         measure_inexact("softmax", tiling, input.bytes(), reference::softmax(tile, tiling.tile),
                         [&](Shape shape, float* output) { softmax(as<float>(input), shape, output); });
}

// The product reads a matrix with more rows, so that its codes are as large as the float input.
template <class Scale, class MakeMatrix, class Quantise, class Multiply>
std::string measure_format(const std::string& name, const Tiling& tiling, const Floats& tile,
                           const reference::Quantised<Scale>& quantised, MakeMatrix make_matrix,
                           Quantise quantise, Multiply multiply) {
  const auto matrix_in = [&](const DeviceMemory& memory, std::size_t tiles, Shape shape) {
    return make_matrix(shape, as<std::uint8_t>(memory), as<Scale>(memory, tiles * quantised.codes.size()));
  };
  const DeviceMemory input = repeated(tiling.count, tile);
  const std::string faults =
      measure(name + "_quantise", input.bytes(), repeated(tiling.count, quantised.codes, quantised.scales),
              [&](const DeviceMemory& output) {
                quantise(as<float>(input), matrix_in(output, tiling.count, tiling.whole()));
              });

  const Tiling taller{tiling.tile, tiling.count * tile.size() * sizeof(float) / quantised.codes.size()};
  const DeviceMemory matrix = repeated(taller.count, quantised.codes, quantised.scales);
  const Floats values = Random(2).floats(tiling.tile.columns);
  const Buffer<float> vector(values);
  return faults + measure_inexact(name + "_matvec", taller, matrix.bytes(),
                                  reference::matvec(quantised.values, tiling.tile, values),
                                  [&](Shape shape, float* output) {
                                    multiply(matrix_in(matrix, taller.count, shape), vector.data(), output);
                                  });
}

std::string measure_formats(const Tiling& tiling) {
  const Floats tile = Random(1).uneven_floats(tiling.tile.size());
  const float global_scale = reference::nvfp4_global_scale(tile);
  const auto fp8 = [](Shape shape, std::uint8_t* codes, float* scales) {
    return Fp8Matrix{shape, codes, scales};
  };
  const auto nvfp4 = [&](Shape shape, std::uint8_t* codes, std::uint8_t* scales) {
    return Nvfp4Matrix{shape, global_scale, codes, scales};
  };
  const std::string faults = measure_format("fp8", tiling, tile, reference::quantise_fp8(tile, tiling.tile),
                                            fp8, quantise_fp8, matvec_fp8);
  return faults + measure_format("nvfp4", tiling, tile,
                                 reference::quantise_nvfp4(tile, tiling.tile, global_scale), nvfp4,
                                 quantise_nvfp4, matvec_nvfp4);
}

// Both kernels read every row once, from the last to the first.
std::string measure_routing(const Tiling& tiling) {
  constexpr std::size_t k_top_k = 4;
  constexpr float k_weight = 0.25F;
  const auto [rows, width] = tiling.tile;
  const Floats tile = Random(1).whole_floats(tiling.tile.size());
  Floats gathered(tile.size());
  Floats combined(tile.size() / k_top_k);
  for (std::size_t i = 0; i < tile.size(); ++i) {
    gathered[i] = tile[(rows - 1 - i / width) * width + i % width];
    combined[i / width / k_top_k * width + i % width] += k_weight * gathered[i];
  }
  const Shape whole = tiling.whole();
  std::vector<std::uint32_t> backwards(whole.rows);
  std::iota(backwards.rbegin(), backwards.rend(), 0U);
  const Buffer<std::uint32_t> sources(backwards);
  const Buffer<float> weights(Floats(whole.rows, k_weight));
  const DeviceMemory input = repeated(tiling.count, tile);
  const std::string faults = measure(
      "gather_rows", input.bytes(), repeated(tiling.count, gathered), [&](const DeviceMemory& output) {
        gather_rows(as<float>(input), sources.data(), whole, as<float>(output));
      });
  return faults + measure("combine_rows", input.bytes(), repeated(tiling.count, combined),
                          [&](const DeviceMemory& output) {
                            combine_rows(as<float>(input), sources.data(), weights.data(), k_top_k,
                                         {whole.rows / k_top_k, whole.columns}, as<float>(output));
                          });
}

std::string measure_words(const Tiling& tiling) {
  const std::size_t count = tiling.whole().size() / 2;
  const Buffer<std::uint64_t> words(count);
  write_pattern(words.data(), count, k_address_pattern);
  if (const std::string wrong = describe(check_pattern(words.data(), count, k_address_pattern), count);
      !wrong.empty()) {
    return "write_pattern: " + wrong + "\n";
  }
  const std::string faults = measure("write_pattern", 0, words.memory(), [&](const DeviceMemory& output) {
    write_pattern(words_of(output), count, k_address_pattern);
  });
  return faults +
         measure("copy_words", words.memory().bytes(), words.memory(),
                 [&](const DeviceMemory& output) { copy_words(words.data(), count, words_of(output)); });
}

}  // namespace

std::string measure_kernel_bandwidth() {
  const auto tiling = test_size<Tiling>({{256, 7168}, 128}, {{4, 256}, 3});  // 896 MiB of floats
  std::string faults;
  for (const auto measure_some : {measure_rowwise, measure_formats, measure_routing, measure_words}) {
    faults += measure_some(tiling);
  }
  return faults;
}

}  // namespace kernels::testing
