#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "gpu/nvidia_smi.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// This machine's GPUs, which are shared with other Proctor runs and with foreign processes.
class GpuPool {
 public:
  struct Claim {
    std::vector<Descriptor> locks;
    std::vector<GrantedGpu> gpus;
    Environment env;  // the variables for a process on these GPUs
  };

  GpuPool(std::vector<Gpu> gpus, const BranchPolicy& policy, const Clock& clock);

  const std::vector<Gpu>& gpus() const { return m_gpus; }
  // Claims all of the devices or none. A GPU that a foreign process uses is refused until that has ended.
  tl::expected<Claim, Refusal> claim(const Devices& devices);
  // nvidia-smi is asked about these devices before they are next claimed.
  void mark_unverified(const Devices& devices);
  // Records that these devices have just been seen to be free.
  void mark_free(const Devices& devices);
  // Gives up the reservation on another run's GPUs, unless a recent claim has renewed it.
  void drop_stale_reservation();

 private:
  struct State {
    std::optional<Seconds> unverified_since;  // unset while the GPU is known to be free
    Seconds seen_free{};
    std::optional<Seconds> occupied_since;
    std::string occupant;
    std::optional<long long> idle_mib;
  };

  void reserve(const Devices& devices);
  void query_driver();
  void verify(const Devices& devices);

  std::vector<Gpu> m_gpus;
  const BranchPolicy& m_policy;
  const Clock& m_clock;
  std::vector<State> m_states;
  std::optional<Seconds> m_last_query;
  std::vector<GpuUser> m_users;
  int m_unanswered = 0;  // queries in a row
  Devices m_reserved;
  std::vector<Descriptor> m_reservations;
  Seconds m_reservation_renewed{};
};

}  // namespace proctor
