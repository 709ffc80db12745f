#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/time.hpp"
#include "schedule/devices.hpp"

namespace proctor {

// Tests that ask for the same thing wait in one lane.
struct Lane {
  Devices suitable;
  size_t width = 0;                    // GPUs for each test
  std::optional<size_t> serial_group;  // tests of one group never overlap
  std::optional<size_t> pool;          // the allocator places them, and they need none of the Packer's GPUs
};

struct Job {
  size_t lane = 0;
  Seconds estimate{};
};

struct Capacity {
  size_t gpus = 0;
  size_t tests = 0;      // at once
  size_t cpu_tests = 0;  // of those, without a GPU
};

// Decides which waiting job starts next, and on which GPUs. A job is its place in `jobs`, and lower places
// go first. The first job that must wait for GPUs reserves those that will be free soonest; a later job
// may use a reserved GPU only if it is expected to end in time.
class Packer {
 public:
  struct Start {
    size_t job = 0;
    Devices devices;
  };

  Packer(std::vector<Lane> lanes, std::vector<Job> jobs, Capacity capacity);

  void enqueue(size_t job) { m_waiting[m_jobs[job].lane].insert(job); }
  void dequeue(size_t job) { m_waiting[m_jobs[job].lane].erase(job); }

  // `withheld` GPUs are in other hands for an unknown time. Changes nothing.
  std::optional<Start> choose(Seconds now, const Devices& withheld) const;
  // Whether the waiting `job` may take the place of `running` without delaying an earlier job that needs
  // other GPUs besides.
  bool may_succeed(const Start& running, size_t job, Seconds now, const Devices& withheld);

  void occupy(const Start& start, Seconds now);
  void vacate(const Start& start);

  // Has waiting jobs, and room for one but for GPUs.
  bool is_open(size_t lane) const;
  // In the order of their first jobs.
  std::vector<size_t> open_lanes() const;
  const Job& job(size_t place) const { return m_jobs[place]; }
  const std::vector<Lane>& lanes() const { return m_lanes; }
  const std::set<size_t>& waiting(size_t lane) const { return m_waiting[lane]; }

 private:
  struct Running {
    Start start;
    Seconds since{};
  };
  struct Reservation {
    Devices devices;
    Seconds until{};
  };

  std::optional<Reservation> reserve(const Lane& lane, const Devices& free, Seconds now) const;
  std::optional<Start> backfill(size_t lane, const Devices& free, const Reservation& reservation,
                                Seconds now) const;
  Devices least_wanted(const Devices& from, size_t count) const;

  std::vector<Lane> m_lanes;
  std::vector<Job> m_jobs;
  Capacity m_capacity;
  std::vector<std::set<size_t>> m_waiting;
  std::vector<Running> m_running;
  std::multiset<size_t> m_busy_groups;
  size_t m_cpu_tests = 0;
  Devices m_busy;
};

}  // namespace proctor
