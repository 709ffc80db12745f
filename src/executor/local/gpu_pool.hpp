#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "agent/protocol.hpp"
#include "gpu/nvidia_smi.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// This machine's GPUs, shared with other runs and with strangers' processes.
class GpuPool {
 public:
  struct Claim {
    std::vector<Descriptor> locks;
    std::vector<GrantedGpu> gpus;
    Environment env;  // what a process on these GPUs is told
  };

  GpuPool(Inventory inventory, const Config& config);

  const std::vector<Gpu>& gpus() const { return m_inventory.gpus; }
  // All of them or none. A GPU that someone else's process uses is set aside until that has ended.
  tl::expected<Claim, Refusal> claim(const Devices& devices);
  // They are looked at again before they are next granted.
  void suspect(const Devices& devices);
  // They have just been seen to be free.
  void vouch(const Devices& devices);
  // Gives up a place in line that no claim has renewed.
  void expire();

 private:
  struct State {
    std::optional<Seconds> suspect_since;  // none while it is known to be free
    Seconds vouched{};
    std::optional<Seconds> occupied_since;
    std::string occupant;
    std::optional<long long> idle_mib;
  };

  void line_up(const Devices& devices);
  void ask();
  void look(const Devices& devices);

  Inventory m_inventory;
  const Config& m_config;
  std::vector<State> m_states;
  std::optional<Seconds> m_last_look;
  std::vector<GpuUser> m_users;
  int m_unanswered = 0;
  Devices m_lined_up;
  std::vector<Descriptor> m_places;
  Seconds m_place_renewed{};
};

}  // namespace proctor
