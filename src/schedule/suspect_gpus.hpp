#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schedule/lane_fit.hpp"

namespace proctor {

// The GPUs that one attempt had.
struct GpuSet {
  HostId host = 0;
  Devices devices;

  bool operator==(const GpuSet&) const = default;
  bool overlaps(const GpuSet& other) const { return host == other.host && (devices & other.devices).any(); }
};

// Finds GPUs that fail tests although nothing reports them as sick.
//
// A failure makes its GPUs suspect until something passes on them. Meanwhile the failed unit is held, which
// means that its test gets no outcome yet. Once different units have failed there in several processes, the
// suspect is on trial, and gets no other work. Three of those units must pass on other GPUs of the same
// model, and one must then fail on the suspect again. Only that convicts it.
class SuspectGpus {
 public:
  struct Failure {
    UnitId unit;
    int attempt = 0;
    size_t worker = 0;
    std::optional<bool> passed_elsewhere;
    int cross_check = 0;  // the attempt that showed this, unless that one counts anyway
  };
  // An attempt that a trial needs.
  struct CrossCheck {
    UnitId unit;
    Restriction restriction;
  };
  struct Suspect {
    GpuSet gpus;
    std::string model;
    size_t peers = 0;  // how many such sets of GPUs the run has
    std::vector<Failure> failures;
    Seconds since{};     // when it became suspect, or when its trial last made progress
    Seconds patience{};  // how long the next failure may take to come
    Seconds last_failure{};
    std::optional<UnitId> checking;
    bool is_checked_itself = false;  // the cross-check of `checking` runs on the suspect
    bool convicted = false;
  };

  // These two are for attempts that are no cross-checks. `peers` is as in Suspect.
  void note_failure(const GpuSet& gpus, const std::string& model, size_t peers, const Failure& failure,
                    Seconds duration, Seconds now);
  void note_pass(const GpuSet& gpus, const std::string& model, UnitId unit);
  // `passed` is absent if the attempt gave no result, or could not be started.
  void note_cross_check(UnitId unit, int attempt, std::optional<bool> passed, Seconds now);

  const std::vector<Suspect>& suspects() const { return m_suspects; }
  bool holds(UnitId unit) const { return m_held.contains(unit); }
  bool is_on_trial(const Suspect& suspect) const;
  // True if failures are no longer worth holding for the suspect's sake.
  bool has_expired(const Suspect& suspect, Seconds now) const;
  // True if the worker's process should end, since further failures in it would say nothing about its GPUs.
  bool wants_new_process(const GpuSet& gpus, size_t worker) const;
  // Keeps an attempt off every suspect.
  Restriction elsewhere() const;

  // The cross-check that the trial needs next. There is none while one is under way, or before anything has
  // passed in the run.
  std::optional<CrossCheck> next_cross_check(const Suspect& suspect) const;
  void begin(const GpuSet& suspect, const CrossCheck& check, Seconds now);
  // Forgets every suspect that has one of these GPUs, and returns what had failed on them.
  std::vector<Failure> dismiss(GpuSet gpus);
  // The units that are no longer held, since the last call.
  std::set<UnitId> take_released();

 private:
  int refutations_of(const GpuSet& gpus) const;
  bool stands_out(const Suspect& suspect) const;
  static std::vector<const Failure*> witnesses(const Suspect& suspect);
  void release(const Failure& failure);

  std::vector<Suspect> m_suspects;
  std::map<UnitId, size_t> m_held;  // the number of its failures that suspects have
  std::set<UnitId> m_released;
  std::vector<GpuSet> m_refuted;  // once for each cross-check that spoke for these GPUs since their last pass
  bool m_any_pass = false;
};

}  // namespace proctor
