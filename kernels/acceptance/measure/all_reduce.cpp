#include "acceptance/measure/all_reduce.hpp"

#include <algorithm>
#include <cstring>

#include "acceptance/cuda/repeats.hpp"
#include "acceptance/cuda/transfers.hpp"
#include "comm/collectives.hpp"
#include "comm/nccl_version.hpp"
#include "reference/bfloat16.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/launchers.hpp"

namespace kernels::acceptance {
namespace {

using testing::test_size;

// The inputs repeat after this prime number of words, so data that lands in the wrong place is seen.
constexpr std::size_t k_period_words = 1021;

struct Fp32 {
  using Element = float;
  static constexpr const char* k_name = "FP32";
  static constexpr int k_exact_up_to = 1 << 24;
  static constexpr auto k_all_reduce = all_reduce;
  static float encode(float value) { return value; }
};

struct Bf16 {
  using Element = std::uint16_t;
  static constexpr const char* k_name = "BF16";
  static constexpr int k_exact_up_to = 1 << 8;
  static constexpr auto k_all_reduce = all_reduce_bf16;
  static std::uint16_t encode(float value) { return reference::to_bfloat16(value); }
};

// One period of each rank's input, and of their sum.
struct Periods {
  std::vector<std::vector<std::uint64_t>> inputs;
  std::vector<std::uint64_t> sums;
};

template <class Format>
std::vector<std::uint64_t> encode_as_words(const std::vector<float>& values) {
  std::vector<typename Format::Element> elements(values.size());
  std::transform(values.begin(), values.end(), elements.begin(), Format::encode);
  std::vector<std::uint64_t> words(k_period_words);
  std::memcpy(words.data(), elements.data(), words.size() * sizeof(std::uint64_t));
  return words;
}

// The inputs are integers that are small enough for every partial sum to be exact, in any order.
template <class Format>
Periods make_periods(int ranks) {
  const int largest = Format::k_exact_up_to / ranks;
  testing::Random random(ranks);
  std::vector<float> sums(k_period_words * sizeof(std::uint64_t) / sizeof(typename Format::Element));
  Periods periods;
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<float> input(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
      input[i] = static_cast<float>(static_cast<int>(random.below(2 * largest + 1)) - largest);
      sums[i] += input[i];
    }
    periods.inputs.push_back(encode_as_words<Format>(input));
  }
  periods.sums = encode_as_words<Format>(sums);
  return periods;
}

template <class Element>
struct RankState {
  RankState(const std::vector<std::uint64_t>& period, std::size_t bytes, int repeats)
      : input(bytes / sizeof(Element)) {
    std::vector<std::uint64_t> words;
    words.reserve(bytes / sizeof(std::uint64_t) + period.size());
    while (words.size() * sizeof(std::uint64_t) < bytes) {
      words.insert(words.end(), period.begin(), period.end());
    }
    input.memory().write(0, words.data(), bytes);
    for (int repeat = 0; repeat < repeats; ++repeat) {
      outputs.emplace_back(input.size());
    }
  }

  Buffer<Element> input;
  std::vector<Buffer<Element>> outputs;
  DeviceTimer timer;
};

// Returns the time of one all_reduce on the slowest rank. Records the first wrong result of each GPU.
//
// Repeat 0 sets up NCCL's connections. Repeat 1 waits behind a delay while the host queues the others, and
// brings the ranks into step. The timer runs from its end to the start of the last repeat, because NCCL puts
// a call on the stream only after the callback has returned.
template <class Format>
Seconds time_size(Communicator& comm, std::size_t bytes, std::map<int, std::string>& faults) {
  constexpr Seconds k_time_to_queue{0.05};
  constexpr std::size_t k_large_bytes = std::size_t{16} << 20;
  const int timed = test_size(bytes <= k_large_bytes ? 20 : 4, 1);
  const int last = timed + 2;
  const Periods periods = make_periods<Format>(comm.ranks());
  std::vector<RankState<typename Format::Element>> ranks;
  for (const RankContext& context : comm.contexts()) {
    const DeviceScope scope(context.device);
    ranks.emplace_back(periods.inputs[context.rank], bytes, last + 1);
  }

  const std::string name = "all_reduce of " + size_text(bytes) + " in " + Format::k_name;
  comm.time(name, last, [&](const RankContext& context, int repeat) {
    const auto& rank = ranks[context.index];
    if (repeat == 1) {
      delay_stream(k_time_to_queue);
    } else if (repeat == 2) {
      rank.timer.start();
    } else if (repeat == last) {
      rank.timer.stop();
    }
    Format::k_all_reduce(context, rank.input, rank.outputs[repeat]);
  });

  Seconds slowest{};
  for (const RankContext& context : comm.contexts()) {
    const DeviceScope scope(context.device);
    const auto& rank = ranks[context.index];
    slowest = std::max(slowest, rank.timer.elapsed() / timed);
    const PeriodicCheck check(periods.sums);
    for (const auto& output : rank.outputs) {
      check.enqueue(output.memory());
    }
    const std::size_t words = rank.outputs.size() * bytes / sizeof(std::uint64_t);
    if (const std::string wrong = describe(check.errors(), words); !wrong.empty()) {
      faults.try_emplace(context.device, "a wrong sum from " + name + ": " + wrong);
    }
  }
  return slowest;
}

}  // namespace

std::string loaded_nccl_version() {
  return nccl_version_text(nccl_version());
}

void measure_all_reduce(Report& report) {
  Communicator comm(static_cast<int>(report.gpus.size()), testing::watchdog_limit());
  const auto largest = test_size<std::size_t>(256 << 20, 16 << 10);
  std::map<int, std::string> faults;
  for (std::size_t bytes = 16; bytes <= largest; bytes *= test_size(4, 1024)) {
    report.all_reduce.push_back(
        {bytes, time_size<Fp32>(comm, bytes, faults), time_size<Bf16>(comm, bytes, faults)});
  }
  // A sum that went wrong on its way reaches every GPU, and then none of them is more suspect than another.
  if (faults.size() == report.gpus.size()) {
    report.add({{Severity::Fault, {}, "every GPU received " + faults.begin()->second}});
  } else {
    for (const auto& [gpu, text] : faults) {
      report.add({{Severity::Fault, {gpu}, "it received " + text}});
    }
  }
  comm.finish();
}

}  // namespace kernels::acceptance
