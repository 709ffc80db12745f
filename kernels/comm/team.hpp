#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "comm/placement.hpp"
#include "comm/rendezvous.hpp"
#include "runtime/stopwatch.hpp"

struct ncclComm;

namespace kernels {

class Watchdog;

// A rank that this process drives.
struct Member {
  std::size_t index;  // in Team::members()
  int rank;
  int device;
  ncclComm* communicator;
};

// The ranks of one NCCL communicator, with every wait under a watchdog. When something fails or outlasts the
// limit, the communicator is aborted and std::runtime_error names the ranks to blame; the team is then spent.
class Team {
 public:
  // Makes one member's NCCL calls, with its device current. It may only queue work.
  using Enqueue = std::function<void(const Member&)>;

  // Every rank in this process, rank i on device i.
  Team(int ranks, Seconds limit);
  // One rank here and the rest elsewhere, all giving the same path.
  Team(const Placement& placement, int device, const std::string& rendezvous_path, Seconds limit);
  // Aborts, unless `finish` was called.
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int ranks() const { return m_ranks; }
  const std::vector<Member>& members() const { return m_members; }
  void set_limit(Seconds limit) { m_limit = limit; }

  // Makes all members' calls as one NCCL group and waits until the devices have done them.
  void run(const std::string& operation, const Enqueue& enqueue);
  // Runs once to warm up and to line the ranks up, then gives the mean time of `repeats` more.
  Seconds time(const std::string& operation, int repeats, const Enqueue& enqueue);
  void finish();

 private:
  using Work = std::function<void(const Watchdog&)>;

  void connect(const std::string& id);
  void enter(const std::string& operation);
  void issue(const Watchdog& watchdog, const Enqueue& enqueue);
  void await_devices(const Watchdog& watchdog) const;
  void supervise(const std::string& operation, const std::function<std::string()>& explain, const Work& work);
  void supervise(const std::string& operation, const Work& work);
  void abort(const std::string& cause);
  bool communicators_ready() const;
  std::vector<int> busy_ranks() const;
  std::string blame() const;

  int m_ranks;
  Seconds m_limit;
  std::vector<Member> m_members;
  std::optional<Rendezvous> m_rendezvous;
  bool m_spent = false;
};

}  // namespace kernels
