#pragma once

// What the scheduler needs from the outside. No call waits for a test; what becomes of it arrives as reports.

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.hpp"
#include "plan/plan.hpp"
#include "run/devices.hpp"
#include "run/events.hpp"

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
};

struct Report {
  WorkerId worker = 0;
  std::variant<AttemptEnded, NextWanted, OutputArrived, WorkerEnded> what;
};

// Lives on one grant and runs one test at a time. Destroying it gives the grant back.
class Worker {
 public:
  virtual ~Worker() = default;

  // Returns the path of the attempt's log.
  virtual std::string run(const Assignment& assignment) = 0;
  // Answers NextWanted. The worker may still end instead. If it does not, it starts the test without
  // waiting for `run`, which follows only to learn the log's path.
  virtual void announce_next(const std::optional<Assignment>& assignment) = 0;
  // Leads to an AttemptEnded with `worker_ended`, or to a WorkerEnded.
  virtual void cancel() = 0;
};

// Why GPUs cannot be granted at this moment.
struct Refusal {
  Devices devices;   // none when the trouble is not with the GPUs, but with starting a worker
  Devices hopeless;  // those of them that are not worth waiting for
  std::string reason;
};

class Allocator {
 public:
  virtual ~Allocator() = default;

  virtual const std::vector<Gpu>& gpus() const = 0;
  // Why the stage can never run here.
  virtual std::optional<std::string> shortfall(const StageDefinition& stage) const = 0;
  virtual tl::expected<std::unique_ptr<Worker>, Refusal> grant(WorkerId id, const Devices& devices) = 0;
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
