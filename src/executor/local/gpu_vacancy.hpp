#pragma once

#include <optional>
#include <string>
#include <utility>

#include "catalog/config.hpp"
#include "gpu/sample.hpp"

namespace proctor {

// Decides from the samples so far whether a GPU is free of foreign processes. A test waits for a newer sample
// only while such waits take a small share of the GPU's time, so a slow nvidia-smi delays none.
class GpuVacancy {
 public:
  struct Finding {
    enum class Kind { free, undecided, occupied };

    Kind kind = Kind::free;
    std::string occupant;                  // such as "python (pid 7)"
    bool is_lasting = false;               // it has been occupied for longer than is worth waiting
    std::optional<Seconds> wanted_sample;  // one that starts at this time or later would help
  };

  GpuVacancy(std::string uuid, const BranchPolicy& policy) : m_uuid(std::move(uuid)), m_policy(policy) {}

  // This run or another has had the GPU until now. An earlier sample may show that test's memory.
  void note_use(Seconds now);
  // The last test may have left memory behind, so the next one must wait for a later sample.
  void note_doubt() { m_is_in_doubt = true; }

  // Call this only with the GPU's lock, so that no process on it can be another run's. `sample` is the last
  // one with an answer. `may_ask` is false if nvidia-smi has failed since.
  Finding find(const GpuSample& sample, bool may_ask, Seconds now);
  // The memory that was in use when the GPU was last seen to be free.
  std::optional<long long> idle_mib() const { return m_idle_mib; }

 private:
  static constexpr Seconds k_longest_wait{1};

  bool waits_for_newer(const GpuSample& sample, Seconds now);

  std::string m_uuid;
  const BranchPolicy& m_policy;
  std::optional<Seconds> m_last_use;
  bool m_is_in_doubt = false;
  std::optional<Seconds> m_occupied_since;
  std::optional<long long> m_idle_mib;
  std::optional<Seconds> m_wait_began;
  Seconds m_allowance = k_longest_wait;  // what was left for waiting when the last wait began
};

}  // namespace proctor
