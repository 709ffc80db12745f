#pragma once

// What the scheduler needs from the outside. No call waits for a test; what becomes of it arrives as reports.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "plan/plan.hpp"
#include "schedule/devices.hpp"
#include "record/events.hpp"

namespace proctor {

using WorkerId = size_t;

struct Assignment {
  TestRef test;
  int attempt = 1;
  std::vector<std::string> settled_cases;  // by earlier attempts; a retry leaves them out
};

struct AttemptEnded {
  Attempt attempt;
  // Then all that the worker started is gone too. Otherwise it goes on to the announced test.
  bool worker_ended = true;
};
// The test is about to end, and what the worker tears down depends on what it runs next.
struct NextWanted {};
struct OutputArrived {
  std::string text;
};
// The worker is known to be gone, and its attempt has no result.
struct WorkerEnded {
  std::string fault;
  bool retry = true;  // false when another attempt would meet the same end
  std::string log;    // if it has moved
};
// For the user, and from no worker.
struct Remark {
  std::string text;
};

struct Report {
  WorkerId worker = 0;
  std::variant<AttemptEnded, NextWanted, OutputArrived, WorkerEnded, Remark> what;
};

// Lives on one grant and runs one test at a time. Destroying it gives the grant back.
class Worker {
 public:
  virtual ~Worker() = default;

  // As far as they are known: a cluster job may not say.
  virtual const std::vector<Gpu>& gpus() const = 0;
  // "job 12 on n1"; empty for this machine.
  virtual std::string place() const { return ""; }
  // Returns the path of the attempt's log.
  virtual std::string run(const Assignment& assignment) = 0;
  // Answers NextWanted. The worker may still end instead. If it does not, it starts the test without
  // waiting for `run`, which follows only to learn the log's path.
  virtual void announce_next(const std::optional<Assignment>& assignment) = 0;
  // Leads to an AttemptEnded with `worker_ended`, or to a WorkerEnded.
  virtual void cancel() = 0;
};

struct GrantRequest {
  WorkerId id = 0;
  TestRef test;
  Devices devices;  // none in a pool
  // The tests that wait for the same kind of grant, this one included.
  std::function<std::vector<TestRef>()> backlog;
};

// Without `devices` or `for_now`, the test cannot run at all.
struct Refusal {
  Devices devices;   // that cannot be granted at this moment
  Devices hopeless;  // those of them that are not worth waiting for
  std::string reason;
  bool for_now = false;  // the pool has no free grant
};

class Allocator {
 public:
  virtual ~Allocator() = default;

  // Those that the scheduler packs tests onto.
  virtual const std::vector<Gpu>& gpus() const = 0;
  // Where the allocator places the work itself, as a cluster does: stages of one pool share their grants.
  // It then has a pool for every stage, and each dispatch asks for a grant in every pool with waiting tests.
  virtual std::optional<size_t> pool_of(size_t /*stage*/) const { return std::nullopt; }
  // Why the stage can never run here.
  virtual std::optional<std::string> shortfall(const StageDefinition& stage) const = 0;
  virtual tl::expected<std::unique_ptr<Worker>, Refusal> grant(const GrantRequest& request) = 0;
  // A worker that began the test under an earlier controller; its `run` starts nothing.
  virtual std::unique_ptr<Worker> adopt(WorkerId /*id*/, TestRef /*test*/) { return nullptr; }
  // Returns when there are reports, a signal has come, or `longest` has passed.
  virtual std::vector<Report> wait(Seconds longest) = 0;
};

// What earlier runs have shown.
class Evidence {
 public:
  virtual ~Evidence() = default;

  // Stands for all that the test's result depends on right now; empty when that cannot be known.
  virtual std::string key(TestRef test) = 0;
  // The run whose pass may be reused.
  virtual std::optional<RunId> proof(TestRef test) = 0;
};

}  // namespace proctor
