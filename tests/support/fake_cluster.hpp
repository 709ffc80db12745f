#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "executor/cluster/batch_system.hpp"
#include "executor/cluster/job_spool.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {

// A batch system, a spool and its transports, with jobs that wait in the queue and run tests as the clock
// moves. It outlives its ports, as a real cluster outlives a controller.
class FakeCluster {
 public:
  struct Running {
    TestRequest test;
    Seconds done_at{};
  };
  struct Job {
    JobRequest request;
    JobStatus status;
    Seconds starts_at{};
    std::string gpu_fault;  // what it reports when it starts
    std::vector<AgentRequest> requests;
    std::vector<AgentReply> journal;
    size_t requests_read = 0;
    std::map<SlotNumber, Running> running;
  };

  explicit FakeCluster(FakeClock& clock);

  std::unique_ptr<BatchSystem> batch_system();
  std::unique_ptr<JobSpool> spool();
  Job& job(const std::string& name) { return m_jobs.at(name); }
  // Ends the job as a batch system does: the running tests die first, and the job's state follows.
  void kill(const std::string& name, EndCause cause, const std::string& state_text);
  void at(double seconds, std::function<void()> action) {
    m_actions.emplace(Seconds(seconds), std::move(action));
  }

  // Called for each new job, which it may change.
  std::function<void(Job&)> on_submit = [](Job&) {};
  std::function<Outcome(const Job&, const TestRequest&)> outcome = [](const Job&, const TestRequest&) {
    return Outcome::passed;
  };
  std::function<std::optional<SubmitError>(const JobRequest&)> objection = [](const JobRequest&) {
    return std::nullopt;
  };
  Seconds test_time{1};
  std::map<std::string, Seconds> times_by_test;  // for those that take another time
  std::vector<JobGpu> gpus;                      // what each job reports
  // The faults that an agent finds when a test of that job has ended.
  std::function<std::vector<GpuFault>(const Job&, const TestRequest&)> gpu_faults =
      [](const Job&, const TestRequest&) { return std::vector<GpuFault>{}; };
  bool failures_are_expected = false;
  std::string exit_reason = "exit";
  int journal_version = k_journal_version;
  std::string refusal;   // if set, submissions fail with this message
  bool down = false;     // every call fails
  bool stalled = false;  // calls get no answer until this is unset

  // Such as "submit job-1", "job-1 runs a" and "cancel 101". Listings are only counted.
  std::vector<std::string> log;
  int listings = 0;

 private:
  class Batch;
  class Spool;
  class Link;

  void advance();
  void advance(const std::string& name, Job& job);
  static void end(Job& job, EndCause cause, const std::string& state_text);

  FakeClock& m_clock;
  std::map<std::string, Job> m_jobs;
  std::multimap<Seconds, std::function<void()>> m_actions;
  std::deque<std::function<void()>> m_calls;
  int m_submitted = 0;
};

}  // namespace proctor::testing
