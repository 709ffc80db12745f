#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpu/sample.hpp"

namespace proctor {

// Both members are unset if no sample saw the attempt hold any memory.
struct MemoryUse {
  std::optional<long long> peak_mib;  // the most that it held on any one GPU
  std::optional<int> gpus_used;
};

// Works out from samples how much GPU memory each attempt holds. An attempt is known by the process id of its
// agent, from which all of its processes descend.
class GpuMemoryMeter {
 public:
  // `is_alone` is false if other attempts may be on the same GPUs.
  void begin(int agent, const std::vector<std::string>& uuids, bool is_alone, Seconds now);
  void observe(const GpuSample& sample);
  MemoryUse end(int agent);

  // When the youngest of the open attempts began.
  std::optional<Seconds> latest_begin() const;

 private:
  struct Measured {
    Seconds began{};
    bool is_alone = true;
    std::map<std::string, long long> peak_mib;  // by UUID
  };

  long long held_by(int agent, bool is_alone, const std::string& uuid, const GpuSample& sample) const;

  std::map<int, Measured> m_attempts;
  std::map<std::string, long long> m_idle_mib;  // the least that each GPU has had in use
};

}  // namespace proctor
