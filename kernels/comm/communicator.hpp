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

// One of the ranks that this process runs.
struct RankContext {
  std::size_t index;  // in Communicator::contexts()
  int rank;
  int device;
  ncclComm* handle;  // pass it to NCCL only through `join_group`
};

// Returns the handle for an NCCL call in Communicator::run or `time`, and opens the group if this is its
// first call. A group is opened no sooner, because an empty one can crash NCCL 2.23 to 2.26.
ncclComm* join_group(const RankContext& context);

// One NCCL communicator, with a handle for each rank that this process runs. A watchdog limits every wait. If
// an operation fails or exceeds the limit, the communicator is aborted and a std::runtime_error names the
// ranks at fault. The object cannot be used after that. Only the thread that created it may use it.
class Communicator {
 public:
  // Makes the NCCL calls of one rank, while that rank's device is current. It may only queue work.
  using Enqueue = std::function<void(const RankContext&)>;
  using EnqueueRepeat = std::function<void(const RankContext&, int repeat)>;

  // Runs every rank in this process, with rank i on device i.
  Communicator(int ranks, Seconds limit);
  // Runs one rank in this process. The other ranks run elsewhere, and all must pass the same path.
  Communicator(const Placement& placement, int device, const std::string& rendezvous_path, Seconds limit);
  // Aborts, unless `finish` was called.
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  int ranks() const { return m_ranks; }
  const std::vector<RankContext>& contexts() const { return m_contexts; }
  void set_limit(Seconds limit) { m_limit = limit; }

  // Makes the calls of all this process's ranks as one NCCL group, and waits until the devices have completed
  // them.
  void run(const std::string& operation, const Enqueue& enqueue);
  // Runs repeat 0 to warm up and to synchronise the ranks. Then it queues repeats 1 to `repeats` without
  // waiting for the devices between them, and returns their mean time. Give each repeat its own output, and
  // check all.
  Seconds time(const std::string& operation, int repeats, const EnqueueRepeat& enqueue);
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
  std::string diagnose_timeout() const;

  int m_ranks;
  Seconds m_limit;
  std::vector<RankContext> m_contexts;
  std::optional<Rendezvous> m_rendezvous;
  bool m_closed = false;
};

}  // namespace kernels
