#include "comm/collectives.hpp"
#include "reference/expected.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/scenarios.hpp"

namespace kernels::testing {
namespace {

using Floats = std::vector<float>;

// A collective of one size: how to call it, and what it should leave on each rank.
struct Trial {
  std::string name;
  std::size_t input_count;
  std::size_t output_count;
  std::function<void(const Member&, const Buffer<float>&, const Buffer<float>&)> call;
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

Trial all_reduce_trial(int ranks, std::size_t count) {
  return {"all_reduce",
          count,
          count,
          all_reduce,
          [=](int) { return sum_of_inputs(ranks, count); },
          bytes_of(count) * 2 * (ranks - 1) / ranks};
}

Trial all_gather_trial(int ranks, std::size_t share) {
  const auto call = [](const Member& member, const Buffer<float>& input, const Buffer<float>& output) {
    all_gather(member, input.memory(), output.memory());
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

Trial reduce_scatter_trial(int ranks, std::size_t share) {
  const auto expected = [=](int rank) {
    const Floats sums = sum_of_inputs(ranks, share * ranks);
    return Floats(sums.data() + rank * share, sums.data() + (rank + 1) * share);
  };
  return {"reduce_scatter", share * ranks, share, reduce_scatter, expected, bytes_of(share) * (ranks - 1)};
}

Trial broadcast_trial(int root, std::size_t count) {
  const auto call = [=](const Member& member, const Buffer<float>& input, const Buffer<float>& output) {
    broadcast(member, root, input.memory(), output.memory());
  };
  return {"broadcast", count, count, call, [=](int) { return input_of(root, count); }, bytes_of(count)};
}

enum class Timed { No, Yes };

std::string carry_out(Team& team, const Trial& trial, Timed timed = Timed::No) {
  std::vector<Buffer<float>> inputs;
  std::vector<Buffer<float>> outputs;
  for (const Member& member : team.members()) {
    const DeviceScope scope(member.device);
    inputs.emplace_back(input_of(member.rank, trial.input_count));
    outputs.emplace_back(trial.output_count);
  }
  const auto enqueue = [&](const Member& member) {
    trial.call(member, inputs[member.index], outputs[member.index]);
  };
  if (timed == Timed::No) {
    team.run(trial.name, enqueue);
  } else {
    const Seconds mean = team.time(trial.name, sized(50, 2), enqueue);
    if (team.members().front().rank == 0) {
      report_speed("nccl." + trial.name + ".bus_bandwidth", trial.bus_bytes / mean.count() / 1e9, "GB/s");
    }
  }
  std::string faults;
  for (const Member& member : team.members()) {
    faults +=
        fault_line(trial.name, member,
                   reference::mismatches(outputs[member.index].download(), trial.expected(member.rank)));
  }
  return faults;
}

// NCCL changes protocol and algorithm with the size, so the sizes run from nothing to `1 / parts` of 64 MiB.
std::string check_sizes(Team& team, Trial (*make_trial)(int, std::size_t), int argument, int parts) {
  std::string faults;
  for (const int count : {0, 1, 1021, sized(1 << 16, 1 << 11), (sized(1 << 24, 1 << 15) / parts) | 1}) {
    faults += carry_out(team, make_trial(argument, count));
  }
  return faults;
}

}  // namespace

std::string check_all_reduce(Team& team) {
  return check_sizes(team, all_reduce_trial, team.ranks(), 1);
}

std::string check_all_gather(Team& team) {
  return check_sizes(team, all_gather_trial, team.ranks(), team.ranks());
}

std::string check_reduce_scatter(Team& team) {
  return check_sizes(team, reduce_scatter_trial, team.ranks(), team.ranks());
}

std::string check_broadcast(Team& team) {
  std::string faults;
  for (int root = 0; root < team.ranks(); ++root) {
    faults += check_sizes(team, broadcast_trial, root, team.ranks());
  }
  return faults;
}

std::string measure_bus_bandwidth(Team& team) {
  const int ranks = team.ranks();
  const std::size_t share = sized<std::size_t>(1 << 26, 1 << 13) / ranks / 1024 * 1024;  // 256 MiB in all
  std::string faults;
  for (const Trial& trial : {all_reduce_trial(ranks, share * ranks), all_gather_trial(ranks, share),
                             reduce_scatter_trial(ranks, share), broadcast_trial(0, share * ranks)}) {
    faults += carry_out(team, trial, Timed::Yes);
  }
  return faults;
}

}  // namespace kernels::testing
