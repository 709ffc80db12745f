#pragma once

#include <bitset>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/inventory.hpp"

namespace proctor {

using HostId = size_t;
using PoolId = size_t;

// A set of one host's GPUs, by their positions in `Host::gpus`.
using Devices = std::bitset<k_max_gpus>;

// A place where tests run: this machine, or a cluster job.
struct Host {
  HostId id = 0;
  std::vector<Gpu> gpus;
  size_t slots = 1;      // how many tests it runs at once
  size_t cpu_slots = 1;  // how many of those may be tests without a GPU
  // Set if the host was acquired for the stages of one pool. It then runs only their tests, and all of its
  // GPUs count as suitable for them.
  std::optional<PoolId> pool;
  std::string place;  // such as "job 12 on n1"; empty for this machine
  // The pools whose tests a host without a pool also takes, on those of its GPUs that suit them.
  std::set<PoolId> helps;
};

}  // namespace proctor
