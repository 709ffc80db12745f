#pragma once

#include <future>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"
#include "catalog/stage.hpp"

namespace proctor {

struct JobRequest {
  std::string name;   // unique within the run, such as "job-1"
  std::string title;  // the stage's name, for people who look at the queue
  const StageDefinition* stage = nullptr;
  Seconds limit{};
  bool high_priority = false;
  std::set<std::string> excluded_nodes;
  std::string folder;
  std::vector<std::string> command;
  // Those of `excluded_nodes` that may be used after all if no other node will do.
  std::set<std::string> avoided_nodes;
};

// Why a job was not submitted.
struct SubmitError : Error {
  SubmitError(Error error) : Error(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  bool is_full = false;                  // it may be accepted once other jobs have ended
  bool is_final = false;                 // the same request would be refused again
  std::optional<Seconds> longest_limit;  // it would be accepted with this time limit
};
// The job's id.
using Submission = tl::expected<std::string, SubmitError>;

enum class JobState {
  pending,
  running,
  suspended,
  changing,  // briefly between two of the other states
  ending,    // it can no longer be cancelled, but its processes may still run
  ended,
};

enum class EndCause {
  exited,
  node_failure,
  time_limit,
  out_of_memory,
  preempted,
  evicted,
  cannot_start,
  other
};

// Why a pending job cannot start by waiting alone.
enum class PendingCause { none, time_limit, configuration };

// What the batch system says about one job.
struct JobStatus {
  std::string id;
  std::string name;  // as in the JobRequest; empty if the job does not carry this run's tag
  JobState state = JobState::pending;
  std::string state_text;  // in the batch system's own words, for messages
  std::string nodes;
  bool preempted = false;  // also true while a grace time keeps the job running
  EndCause end_cause = EndCause::other;
  std::string pending_reason;  // in the batch system's own words; empty if it gives none
  PendingCause pending_cause = PendingCause::none;
  std::optional<Seconds> longest_limit;  // the most time that it may ask for, if that may be the obstacle
};

// The words for a batch system's parts in messages.
struct BatchNames {
  std::string system;          // "Slurm"
  std::string launcher;        // "srun"
  std::string cancel_command;  // "scancel"
  std::string settings_key;    // "slurm"
  std::string job = "job";
};

// What a stage's settings for this batch system say about its jobs.
struct JobSettings {
  std::optional<Seconds> fixed_limit;
  std::vector<std::string> preflight;
  std::vector<std::string> wrapper;
  std::vector<std::string> rank_wrapper;  // takes its place for each process that the launcher starts
  bool uses_launcher = false;             // as in JobSpec
  // True if nothing but the nodes' labels vouches for the type of a job's GPUs, so that the job must look.
  bool checks_gpu_type = false;
};

// Submits, lists and cancels the jobs of one run. These three calls return at once, so that a slow batch
// system never holds up the scheduler. They are carried out one after another, in the order in which they
// were made.
class BatchSystem {
 public:
  virtual ~BatchSystem() = default;

  virtual std::future<Submission> submit(JobRequest request) = 0;
  // Gives all of the user's jobs, including those that have ended lately.
  virtual std::future<Result<std::vector<JobStatus>>> list() = 0;
  virtual std::future<Result<>> cancel(std::vector<std::string> ids) = 0;

  virtual const BatchNames& names() const = 0;
  // What a person would type to cancel these jobs.
  virtual std::string cancel_line(const std::vector<std::string>& ids) const {
    return names().cancel_command + " " + join(ids, " ");
  }
  virtual JobSettings settings_for(const StageDefinition& stage) const = 0;
  // The words that start `tasks` processes, spread evenly over the nodes of a job for this stage.
  virtual std::vector<std::string> launcher(const StageDefinition& stage, int tasks) const = 0;
};

}  // namespace proctor
