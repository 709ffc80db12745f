// The part of ClusterJob that takes a job over from a controller that died.

#include <fmt/core.h>

#include <algorithm>

#include "executor/cluster/job.hpp"

namespace proctor {
namespace {

const TestRequest* test_in(const AgentRequest& request) {
  const auto* next = std::get_if<NextTest>(&request);
  return next != nullptr && next->test ? &*next->test : std::get_if<TestRequest>(&request);
}

}  // namespace

Result<ClusterJob> ClusterJob::recover(const Cluster& cluster, const std::string& name,
                                       JobSpool::Reopened reopened, std::vector<JournaledResult>& finished) {
  const auto& sent = reopened.sent;
  const auto* spec = sent.empty() ? nullptr : std::get_if<JobSpec>(&sent.front());
  if (spec == nullptr) {
    return fail(ErrorKind::damaged, fmt::format("{} holds no job", cluster.spool.folder_of(name)));
  }
  if (spec->version > k_journal_version) {
    return fail(ErrorKind::newer_format,
                fmt::format("{} was written by a newer Proctor", cluster.spool.folder_of(name)));
  }
  ClusterJob job(cluster, name, *spec, std::move(reopened.transport));
  job.replay(sent, finished);
  if (job.m_journal_complete) {
    for (auto& [number, slot] : job.m_slots) {
      slot.running.reset();  // it ended without reading that request
    }
  } else if (std::holds_alternative<EndJob>(sent.back())) {
    job.begin_stopping();
  }
  if (job.started()) {
    // How much of its time is left is not known, so it finishes its tests and gets no other.
    job.m_tests_started = 1;
    job.m_spec.limit = Seconds(0);
  } else if (spec->version < k_journal_version && !job.stopping()) {
    job.dismiss();  // its older Proctor would not understand this version's requests
  }
  return job;
}

void ClusterJob::replay(const std::vector<AgentRequest>& sent, std::vector<JournaledResult>& finished) {
  std::map<SlotNumber, std::vector<AgentRequest>> sent_by_slot;
  for (const AgentRequest& request : sent) {
    if (const auto slot = slot_of(request)) {
      sent_by_slot[*slot].push_back(request);
    }
  }
  sort_replies(m_transport->receive(Transport::Read::now));
  for (const auto& [number, requests] : sent_by_slot) {
    replay_slot(m_slots[number], requests, finished);
  }
}

// Pairs each result in the journal with the request that it answers, to find out how far the slot has come.
void ClusterJob::replay_slot(Slot& slot, const std::vector<AgentRequest>& sent,
                             std::vector<JournaledResult>& finished) {
  auto next_request = sent.begin();
  const auto advance = [&](bool in_same_process) {
    slot.running.reset();
    next_request = std::find_if(next_request, sent.end(), [&](const AgentRequest& request) {
      return test_in(request) != nullptr && std::holds_alternative<NextTest>(request) == in_same_process;
    });
    if (next_request != sent.end()) {
      slot.running = test_in(*next_request)->attempt_id;
      slot.log = test_in(*next_request++)->log;
    }
  };
  advance(false);
  for (; !slot.unread.empty(); slot.unread.pop_front()) {
    auto* done = std::get_if<TestDone>(&slot.unread.front());
    const bool moved_on =
        done != nullptr && (!done->worker_ended || std::any_of(next_request, sent.end(), test_in));
    if (slot.unread.size() == 1 && !moved_on && !m_journal_complete) {
      return;  // the last reply may still need the batch system's confirmation, or an answer
    }
    if (done == nullptr) {
      continue;
    }
    if (is_preflight(done->attempt_id)) {
      end_preflight(*done, slot.log);
    } else {
      excuse_gpu_faults(*done);
      done->report.attempt.log = m_transport->fetch_log(slot.log);
      finished.push_back({done->attempt_id, done->report, m_gpus, m_nodes.empty() ? "" : place()});
    }
    advance(!done->worker_ended);
  }
}

}  // namespace proctor
