#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "executor/cluster/batch_system.hpp"
#include "executor/cluster/job_spool.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// The ports through which a run reaches its cluster.
struct Cluster {
  BatchSystem& batch;
  JobSpool& spool;
  Clock& clock;
};

// Why a job ended before its work was done. It follows from the batch system's state and the job's journal,
// never from the text of a log.
struct JobFault {
  std::string reason;
  std::string bad_node;
  bool failed_preflight = false;
  bool has_sick_gpu = false;  // no later job may use `bad_node`
  bool hit_time_limit = false;
  bool out_of_memory = false;
  bool retry_test = true;
  bool is_final = false;                 // another job would end in the same way
  std::optional<Seconds> longest_limit;  // the most time that a job may ask for
  bool is_full = false;                  // as in SubmitError
};

inline bool is_preflight(const AttemptId& attempt) {
  return attempt.number == 0;
}

// An attempt that ended while the run had no controller.
struct JournaledResult {
  AttemptId id;
  AttemptReport report;
  std::vector<Gpu> gpus;
  std::string place;
};

// One job as the controller sees it. It joins what the job was told, what its journal says, and what the
// batch system says. It runs one test in each of its slots.
class ClusterJob {
 public:
  // Prepares a job that has yet to be submitted. A preflight is the first thing that it runs.
  static Result<ClusterJob> create(const Cluster& cluster, const std::string& name, const JobSpec& spec,
                                   const std::string& log_folder,
                                   const std::optional<TestRequest>& preflight);
  // Takes over a job from a controller that died. `finished` gets the results in its journal. The attempts
  // that are still running stay with the job.
  static Result<ClusterJob> recover(const Cluster& cluster, const std::string& name,
                                    JobSpool::Reopened reopened, std::vector<JournaledResult>& finished);

  const std::string& name() const { return m_name; }
  // The batch system's id. It is empty until it is known, and for a job that was refused.
  const std::string& id() const { return m_id; }
  const JobSpec& spec() const { return m_spec; }
  // The first of its GPUs, if it was asked to probe them.
  const std::vector<Gpu>& gpus() const { return m_gpus; }
  // The GPUs that it has on its first node.
  const std::vector<JobGpu>& devices() const { return m_devices; }
  std::string place() const;
  const std::string& current_log(SlotNumber slot) const { return m_slots.at(slot).log; }
  const std::optional<JobFault>& fault() const { return m_fault; }

  bool started() const { return m_started.has_value(); }
  bool takes_tests() const { return started() && !m_draining && !stopping() && !m_ended; }
  bool idle() const { return takes_tests() && !busy(); }
  // True if the job has been told to end, or has said that it is ending.
  bool stopping() const { return m_stopping_since.has_value(); }
  bool ended() const { return m_ended; }
  bool has_time_for(const PlannedTest& test) const;
  // The attempts that a dead controller started in this job, and that no worker has adopted yet.
  std::map<SlotNumber, AttemptId> unadopted_attempts() const;
  SlotNumber free_slot() const;
  // True if the batch system's status is needed to confirm a result, or to see that the job has ended.
  bool awaits_status() const;
  bool should_be_cancelled() const;
  // True if its tests were cancelled long ago, and it has neither answered nor been removed by the batch
  // system.
  bool is_unresponsive() const;

  // If the job reports a GPU of another type when it starts, it ends without a test.
  void require_gpu_type(const GpuType& type) { m_required_type = &type; }
  // Records the batch system's answer to the submission.
  void note_submission(const Submission& id);

  void attach(SlotNumber slot, WorkerId worker) { m_slots[slot].worker = worker; }
  void detach(SlotNumber slot, WorkerId worker);
  void start_test(SlotNumber slot, TestRequest request);
  void announce(SlotNumber slot, const std::optional<TestRequest>& request);
  void cancel_test(SlotNumber slot);
  // Asks the job to end by itself.
  void dismiss();
  // The job takes no further test, and is dismissed when those that it runs have ended.
  void drain();
  // Drains a job whose attempt in this slot is in the record already.
  void discard(SlotNumber slot);
  // The job goes on with its other GPUs, but its node gets no further job.
  void note_sick_gpu(const std::string& reason);
  // The faults that its tests have run into since the last call.
  std::vector<GpuFault> take_gpu_faults() { return std::exchange(m_gpu_faults, {}); }
  // Has the job cancelled, and reports this fault once it is gone.
  void abort(JobFault fault);
  // If a running test does not pass, it counts as not run, for this reason.
  void excuse_running_tests(const std::string& reason);
  // Ends the job here without waiting for the batch system, and reports its workers as lost.
  void mark_lost(JobFault fault, std::vector<Update>& updates);

  void read_journal(Transport::Read read, std::vector<Update>& updates);
  // `status` is null if the batch system does not know the job. `asked` is when the listing was requested.
  void apply_status(const JobStatus* status, Seconds asked, std::vector<Update>& updates);

 private:
  struct Slot {
    std::optional<WorkerId> worker;
    std::optional<AttemptId> running;
    std::string log;
    std::optional<TestRequest> announced;
    std::deque<AgentReply> unread;
    // A result that counts only once the batch system has confirmed that it was not ending the job.
    std::optional<TestDone> unconfirmed;
    Seconds unconfirmed_since{};
    std::string excuse;

    bool busy() const { return running || worker; }
  };

  ClusterJob(const Cluster& cluster, std::string name, const JobSpec& spec,
             std::unique_ptr<Transport> transport);

  bool busy() const;
  void replay(const std::vector<AgentRequest>& sent, std::vector<JournaledResult>& finished);
  void replay_slot(Slot& slot, const std::vector<AgentRequest>& sent, std::vector<JournaledResult>& finished);
  void send(const AgentRequest& request);
  void begin_stopping();
  // Acts on the replies that are about the whole job, and leaves each of the others with its slot.
  void sort_replies(std::vector<AgentReply> replies);
  void read_slot(Slot& slot, std::vector<Update>& updates);
  void handle_reply(Slot& slot, AgentReply reply, std::vector<Update>& updates);
  void note_ready(const HostReady& ready);
  void deliver(Slot& slot, TestDone done, std::vector<Update>& updates);
  // Turns a result on a faulty GPU into no result, unless the test has passed all the same.
  void excuse_gpu_faults(TestDone& done);
  void end_preflight(const TestDone& done, const std::string& log);
  JobFault fault_of(const JobStatus* status) const;

  const Cluster& m_cluster;
  std::string m_name;
  JobSpec m_spec;
  std::unique_ptr<Transport> m_transport;
  std::string m_id;
  std::optional<Seconds> m_started;
  std::string m_nodes;
  std::string m_first_node;
  const GpuType* m_required_type = nullptr;
  std::vector<Gpu> m_gpus;
  std::vector<JobGpu> m_devices;
  std::vector<GpuFault> m_gpu_faults;
  size_t m_tests_started = 0;

  std::map<SlotNumber, Slot> m_slots;
  bool m_draining = false;
  bool m_cancelling = false;
  bool m_journal_complete = false;  // its journal has its last line
  std::optional<Seconds> m_stopping_since;
  bool m_ended = false;
  std::optional<JobFault> m_fault;
};

}  // namespace proctor
