#pragma once

// The port through which the scheduler runs tests. No call waits for a test: what becomes of one arrives
// later as an update.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "plan/plan.hpp"
#include "record/attempt_report.hpp"
#include "record/record.hpp"
#include "schedule/host.hpp"

namespace proctor {

using WorkerId = size_t;

// One attempt at a unit, which is a whole entry or some of its cases.
struct Assignment {
  TestRef test;
  int attempt = 1;
  size_t part = 0;  // as in Attempt
  CaseSelection cases;
  // Set for a closing attempt. It is started like this test, which may be another one than `test`.
  std::optional<TestRef> closes;
  // The entry of the same stage that this worker will be given next, if no other worker could take it.
  std::optional<TestRef> follower;
  // What the unit takes of its stage's GPUs. It is the same in all assignments of one worker.
  GpuDemand demand;
  ObservedCheckout observed;
};

struct AttemptEnded {
  WorkerId worker = 0;
  AttemptReport report;
  // If true, every process of the worker is gone. If false, the worker goes on to the announced unit.
  bool worker_ended = true;
};
// The worker has listed the entry's cases instead of running them. Each part becomes a unit.
struct CasesListed {
  WorkerId worker = 0;
  std::vector<std::vector<std::string>> parts;
  bool worker_ended = true;
  std::vector<GpuDemand> demands;  // as in AttemptReport
  std::optional<ObservedAccess> observation;
};
// The worker has ended after listing the suite that the entry selects from.
struct SuiteListed {
  WorkerId worker = 0;
  std::vector<CtestTest> tests;
  std::optional<ObservedAccess> observation;
};
// The attempt is about to end. The worker asks for its next unit, since that decides which fixtures it keeps.
struct NextWanted {
  WorkerId worker = 0;
  // If the attempt has listed parts, an executor may pass them on early, so that the worker can take one.
  std::vector<std::vector<std::string>> parts;
  std::vector<GpuDemand> demands;
};
struct OutputArrived {
  WorkerId worker = 0;
  std::string text;
};
// The worker is known to be gone, and its attempt has no result.
struct WorkerLost {
  WorkerId worker = 0;
  std::string reason;
  bool retry = true;  // false if another attempt would end in the same way
  std::string log;    // set if the attempt's log has moved
};
// A host that appears during the run always belongs to a pool.
struct HostAdded {
  Host host;
};
// The host takes no further tests. Each worker on it still reports its own end.
struct HostRemoved {
  HostId host = 0;
};
// These devices get no further test. An attempt on one of them that ends after this update, other than by a
// plain pass, is set aside and runs again elsewhere. So an executor that blames a device for an ending sends
// this first. The scheduler cancels the workers that still run there. A device may be named more than once.
struct DevicesRetired {
  HostId host = 0;
  Devices devices;
  std::string reason;  // follows "GPU 3 is retired: ", as in "it has fallen off the bus"
};
// A message for the user.
struct ExecutorNotice {
  std::string text;
};

using Update = std::variant<AttemptEnded, CasesListed, SuiteListed, NextWanted, OutputArrived, WorkerLost,
                            HostAdded, HostRemoved, DevicesRetired, ExecutorNotice>;

// What an agent's report means to the scheduler.
inline Update update_from_report(WorkerId worker, AttemptReport report, bool worker_ended) {
  if (!report.suite.empty()) {
    return SuiteListed{worker, std::move(report.suite), std::move(report.observation)};
  }
  if (!report.parts.empty()) {
    return CasesListed{worker, std::move(report.parts), worker_ended, std::move(report.demands),
                       std::move(report.observation)};
  }
  return AttemptEnded{worker, std::move(report), worker_ended};
}

// Runs one unit at a time in one slot of a host. Destroying it gives the slot and its devices back.
class Worker {
 public:
  virtual ~Worker() = default;

  // Its GPUs, as far as they are known. A cluster job may not report them.
  virtual const std::vector<Gpu>& gpus() const = 0;
  // The positions of its GPUs in the run's inventory. Empty on another machine.
  virtual std::vector<int> gpu_indices() const { return {}; }
  // Such as "job 12 on n1". Empty on this machine.
  virtual std::string place() const { return ""; }
  // Starts the attempt, and returns the path of its log.
  virtual std::string run(const Assignment& assignment) = 0;
  // Answers NextWanted. The worker may still end instead. If it does not, it starts the unit at once, and the
  // call to `run` that follows only returns the log's path.
  virtual void announce_next(const std::optional<Assignment>& assignment) = 0;
  // Leads to an AttemptEnded with `worker_ended`, or to a WorkerLost.
  virtual void cancel() = 0;
};

struct WorkerRequest {
  WorkerId id = 0;
  TestRef test;
  HostId host = 0;
  Devices devices;
  // Set if the worker gets only this much of its one device. Other workers that have it set may then be on
  // the same device.
  std::optional<long long> shared_mib;
};

// Why a worker was not started.
struct Refusal {
  enum class Kind {
    devices_busy,  // `busy` says which
    host_gone,     // the host takes no further tests
    cannot_run,    // the test cannot run at all
  };

  Kind kind = Kind::cannot_run;
  std::string reason;
  Devices busy;
  Devices unusable;  // those of the busy devices that are not worth waiting for
};

// The attempts that wait for a host of one pool, in the order in which they would start. It is a function
// because the list can be long, and an executor rarely needs it.
using Backlog = std::function<std::vector<TestRef>()>;

// How well an executor meets a pool's demand for hosts.
enum class HostSupply {
  enough,   // it has every host that it wants for the pool
  waiting,  // it wants a host that it has not got yet
  down,     // its cluster does not answer
};

class Executor {
 public:
  virtual ~Executor() = default;

  // The folder that a later process needs in order to resume the run. Empty if the run cannot be resumed.
  virtual std::string resume_folder() const { return ""; }
  // Called once before any test. For a resumed run, `record` holds what has happened so far.
  virtual void start(const RunRecord& record, const std::string& log_folder) = 0;
  // Called once after the last test. Gives back every host, and fails if some may still be in use.
  virtual Result<> stop() { return {}; }
  // Called once the executor has stopped. Returns the files that have appeared in its hosts' own copies of
  // the checkout, by the absolute paths that they would have here. For a file that has changed in a copy, it
  // gives the original a new time of change.
  virtual std::vector<std::string> check_copies() { return {}; }
  // Called once the executor has stopped and the results are stored. Deletes what only a resume would need.
  virtual void remove_files() {}

  // The hosts that exist from the start.
  virtual std::vector<Host> initial_hosts() const = 0;
  // Set if the executor acquires hosts for this stage on request. The stages of one pool share their hosts.
  virtual std::optional<PoolId> pool_of(size_t /*stage*/) const { return std::nullopt; }
  // Called after each dispatch for every pool that has waiting tests. Fails if the pool will get no more
  // hosts.
  virtual Result<> request_hosts(PoolId /*pool*/, const Backlog& /*backlog*/) { return {}; }
  virtual HostSupply host_supply(PoolId /*pool*/) const { return HostSupply::enough; }
  // Why the stage can never run here.
  virtual std::optional<std::string> shortfall(const StageDefinition& stage) const = 0;
  // How many further attempts a unit gets when its worker is lost. The test itself may be what kills it.
  virtual int lost_worker_retries() const { return 1; }

  virtual tl::expected<std::unique_ptr<Worker>, Refusal> start_worker(const WorkerRequest& request) = 0;
  // Returns a worker that began this unit before the run was resumed, or null. Its `run` starts nothing.
  virtual std::unique_ptr<Worker> adopt(WorkerId /*id*/, TestRef /*test*/, size_t /*part*/) {
    return nullptr;
  }
  // The scheduler has retired these devices, because tests fail on them and pass elsewhere. It places nothing
  // more on them, and does not call this for devices that the executor has retired itself.
  virtual void devices_retired(const DevicesRetired& /*retired*/) {}
  // Returns when there are updates, when a signal has come, or when `longest` has passed.
  virtual std::vector<Update> wait(Seconds longest) = 0;
};

}  // namespace proctor
