#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/protocol.hpp"
#include "base/descriptor.hpp"
#include "executor/local/gpu_vacancy.hpp"
#include "gpu/lock.hpp"
#include "gpu/monitor.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// This machine's GPUs, which are shared with other Proctor runs and with foreign processes. No call waits for
// nvidia-smi.
class GpuPool {
 public:
  struct Claim {
    std::vector<GrantedGpu> gpus;
    Environment env;  // the variables for a process on these GPUs

    // Indices are right only in nvidia-smi's order, so with them, no other order may be set.
    void enforce_order(Environment& variables) const;
  };

  GpuPool(const Inventory& inventory, const Config& config);

  const std::vector<Gpu>& gpus() const { return m_gpus; }
  GpuMonitor& monitor() { return m_monitor; }
  // True if asking nvidia-smi once more would hardly be noticed.
  bool answers_quickly() const;

  // Claims all of the devices or none. Claims with `is_shared` may hold one device together. A refusal has no
  // reason if it will last only a moment.
  tl::expected<Claim, Refusal> claim(const Devices& devices, bool is_shared = false);
  // Ends a claim. A GPU's lock is given back with its last claim.
  void release(const Devices& devices);
  // nvidia-smi must have seen these devices free before they are next locked.
  void doubt(const Devices& devices);
  void retire(const GpuFault& fault);

  // Call this often. It takes in new samples, and looks after the locks.
  void maintain();
  // Ends the tests that killed runs have left behind.
  void end_orphans();
  // Returns the retirements and notices since the last call.
  std::vector<Update> take_updates() { return std::exchange(m_updates, {}); }

 private:
  struct Device {
    GpuVacancy vacancy;
    std::optional<GpuLock> lock;
    int claims = 0;
    bool is_shared = false;
    std::optional<Seconds> unlocked_at;
    bool was_held_elsewhere = false;
    std::string fault;
  };

  void take_sample();
  bool is_misnumbered(size_t device) const;
  std::optional<Refusal> refuse_unusable(size_t device) const;
  std::optional<Refusal> lock(size_t device, const Devices& wanted);
  std::optional<Refusal> refuse_occupied(const std::vector<size_t>& devices);
  void unlock_unclaimed(const std::vector<size_t>& devices);
  std::string token_of(size_t device) const;
  Claim grant(const std::vector<size_t>& devices, bool is_shared);
  void reserve(const Devices& devices);
  void drop_reservation();

  std::vector<Gpu> m_gpus;
  const Config& m_config;
  std::vector<Device> m_devices;
  std::shared_ptr<const GpuSample> m_sample;  // the last one with an answer; null for declared GPUs
  bool m_tool_answers = true;
  std::optional<int> m_first_offline;  // as `first_offline_index`, over all samples
  GpuMonitor m_monitor;
  std::vector<Update> m_updates;
  Devices m_reserved;
  std::vector<Descriptor> m_reservations;
  Seconds m_reservation_renewed{};
  Seconds m_orphans_sought{};
  Seconds m_files_restored{};
};

}  // namespace proctor
