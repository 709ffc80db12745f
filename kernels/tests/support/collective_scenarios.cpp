#include "comm/collectives.hpp"
#include "reference/expected.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/timing.hpp"

namespace kernels::testing {
namespace {

using Floats = std::vector<float>;

// A collective of one size: how to call it, and what it should leave on each rank.
struct Collective {
  std::string name;
  std::size_t input_count;
  std::size_t output_count;
  std::function<void(const RankContext&, const Buffer<float>&, const Buffer<float>&)> call;
  std::function<Floats(int rank)> expected;
  // The bytes that cross each rank's link in an ideal algorithm, which is what bus bandwidth counts.
  double bus_bytes;
};

Floats input_of(int rank, std::size_t count) {
  return Random(count * 1000003 + rank).whole_floats(count);
}

Floats sum_of_inputs(int ranks, std::size_t count) {
  Floats sums(count);
  for (int rank = 0; rank < ranks; ++rank) {
    const Floats input = input_of(rank, count);
    for (std::size_t i = 0; i < count; ++i) {
      sums[i] += input[i];
    }
  }
  return sums;
}

double bytes_of(std::size_t floats) {
  return static_cast<double>(floats * sizeof(float));
}

Collective make_all_reduce(int ranks, std::size_t count) {
  return {"all_reduce",
          count,
          count,
          all_reduce,
          [=](int) { return sum_of_inputs(ranks, count); },
          bytes_of(count) * 2 * (ranks - 1) / ranks};
}

Collective make_all_gather(int ranks, std::size_t share) {
  const auto call = [](const RankContext& context, const Buffer<float>& input, const Buffer<float>& output) {
    all_gather(context, input.memory(), output.memory());
  };
  const auto expected = [=](int) {
    Floats all;
    for (int rank = 0; rank < ranks; ++rank) {
      const Floats input = input_of(rank, share);
      all.insert(all.end(), input.begin(), input.end());
    }
    return all;
  };
  return {"all_gather", share, share * ranks, call, expected, bytes_of(share) * (ranks - 1)};
}

Collective make_reduce_scatter(int ranks, std::size_t share) {
  const auto expected = [=](int rank) {
    const Floats sums = sum_of_inputs(ranks, share * ranks);
    return Floats(sums.data() + rank * share, sums.data() + (rank + 1) * share);
  };
  return {"reduce_scatter", share * ranks, share, reduce_scatter, expected, bytes_of(share) * (ranks - 1)};
}

Collective make_broadcast(int root, std::size_t count) {
  const auto call = [=](const RankContext& context, const Buffer<float>& input, const Buffer<float>& output) {
    broadcast(context, root, input.memory(), output.memory());
  };
  return {"broadcast", count, count, call, [=](int) { return input_of(root, count); }, bytes_of(count)};
}

// Returns one buffer on each of this process's devices.
template <class Make>
std::vector<Buffer<float>> on_each_rank(const Communicator& comm, const Make& contents_or_size) {
  std::vector<Buffer<float>> buffers;
  for (const RankContext& context : comm.contexts()) {
    const DeviceScope scope(context.device);
    buffers.emplace_back(contents_or_size(context.rank));
  }
  return buffers;
}

std::string execute(Communicator& comm, const Collective& collective) {
  const auto inputs = on_each_rank(comm, [&](int rank) { return input_of(rank, collective.input_count); });
  const auto outputs = on_each_rank(comm, [&](int) { return collective.output_count; });
  comm.run(collective.name, [&](const RankContext& context) {
    collective.call(context, inputs[context.index], outputs[context.index]);
  });
  std::string faults;
  for (const RankContext& context : comm.contexts()) {
    faults += fault_line(
        collective.name, context,
        reference::mismatches(outputs[context.index].download(), collective.expected(context.rank)));
  }
  return faults;
}

// Every repeat has its own output, which is compared on the device. The repeats run in rounds, so that the
// outputs fit in a small GPU.
std::string measure(Communicator& comm, const Collective& collective) {
  const int rounds = test_size(4, 1);
  const int repeats = test_size(12, 2);
  const auto inputs = on_each_rank(comm, [&](int rank) { return input_of(rank, collective.input_count); });
  const auto expected = on_each_rank(comm, collective.expected);
  std::string faults;
  Seconds mean{};
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::vector<Buffer<float>>> outputs;
    for (int repeat = 0; repeat <= repeats; ++repeat) {
      outputs.push_back(on_each_rank(comm, [&](int) { return collective.output_count; }));
    }
    const auto enqueue = [&](const RankContext& context, int repeat) {
      collective.call(context, inputs[context.index], outputs[repeat][context.index]);
    };
    mean += comm.time(collective.name, repeats, enqueue) / rounds;
    for (int repeat = 0; repeat <= repeats; ++repeat) {
      const std::string what =
          "repeat " + std::to_string(round * (repeats + 1) + repeat) + " of " + collective.name;
      for (const RankContext& context : comm.contexts()) {
        faults += fault_line(
            what, context,
            differences(outputs[repeat][context.index].memory(), expected[context.index].memory()));
      }
    }
  }
  if (comm.contexts().front().rank == 0) {
    report_speed("nccl." + collective.name + ".bus_bandwidth", collective.bus_bytes / mean.count() / 1e9,
                 "GB/s");
  }
  return faults;
}

// NCCL chooses its protocol and algorithm by size, so the sizes range from zero to 64 MiB divided by `parts`.
std::string check_sizes(Communicator& comm, Collective (*make_collective)(int, std::size_t), int argument,
                        int parts) {
  std::string faults;
  for (const int count :
       {0, 1, 1021, test_size(1 << 16, 1 << 11), (test_size(1 << 24, 1 << 15) / parts) | 1}) {
    faults += execute(comm, make_collective(argument, count));
  }
  return faults;
}

}  // namespace

std::string check_all_reduce(Communicator& comm) {
  return check_sizes(comm, make_all_reduce, comm.ranks(), 1);
}

std::string check_all_gather(Communicator& comm) {
  return check_sizes(comm, make_all_gather, comm.ranks(), comm.ranks());
}

std::string check_reduce_scatter(Communicator& comm) {
  return check_sizes(comm, make_reduce_scatter, comm.ranks(), comm.ranks());
}

std::string check_broadcast(Communicator& comm) {
  std::string faults;
  for (int root = 0; root < comm.ranks(); ++root) {
    faults += check_sizes(comm, make_broadcast, root, comm.ranks());
  }
  return faults;
}

std::string measure_bus_bandwidth(Communicator& comm) {
  const int ranks = comm.ranks();
  const std::size_t share = test_size<std::size_t>(1 << 26, 1 << 13) / ranks / 1024 * 1024;  // 256 MiB in all
  std::string faults;
  for (const Collective& collective : {make_all_reduce(ranks, share * ranks), make_all_gather(ranks, share),
                                       make_reduce_scatter(ranks, share), make_broadcast(0, share * ranks)}) {
    faults += measure(comm, collective);
  }
  return faults;
}

}  // namespace kernels::testing
