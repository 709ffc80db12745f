#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/common/transport.hpp"

namespace proctor {

// The place where a run's jobs find their requests and leave their replies. It outlives the controller, so
// that the run can be resumed. Each job has its own Transport, under its name.
class JobSpool {
 public:
  struct Reopened {
    std::unique_ptr<Transport> transport;  // gives every reply again, from the first
    std::vector<AgentRequest> sent;
  };

  virtual ~JobSpool() = default;

  // The run's folder and Proctor's binary, as the nodes see them.
  virtual const std::string& folder() const = 0;
  virtual const std::string& program() const = 0;
  std::string folder_of(const std::string& job) const { return folder() + "/" + job; }
  // The project's root as the nodes see it, if they have a copy of their own.
  virtual std::optional<std::string> copied_root() const { return std::nullopt; }

  // Called once before any job is created or reopened.
  virtual void start(const RunHeader& /*run*/) {}
  // The transport copies the logs of tests into `log_folder`.
  virtual Result<std::unique_ptr<Transport>> create(const std::string& job,
                                                    const std::string& log_folder) = 0;
  // Returns nothing if there has never been such a job.
  virtual std::optional<Reopened> reopen(const std::string& job, const std::string& log_folder) = 0;
  // The end of what the job's own process printed.
  virtual std::string output_tail(const std::string& job) const = 0;
  // As in Executor.
  virtual std::vector<std::string> check_copies() { return {}; }
  virtual void remove() = 0;
};

}  // namespace proctor
