#include "executor/cluster/job_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace proctor {
namespace {

// The batch system is never listed more often than this, unless `poll_s` itself is shorter.
constexpr Seconds k_quickest_poll{2};

template <typename T>
bool is_ready(const std::future<T>& future) {
  return future.valid() && future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

void JobTracker::submit(ClusterJob job, JobRequest request) {
  m_jobs.push_back({std::move(job), m_cluster.batch.submit(std::move(request))});
  ++m_unanswered;
}

bool JobTracker::is_in_outage() const {
  return m_has_answered && m_unreachable_since &&
         m_cluster.clock.now() - *m_unreachable_since < config().patience;
}

void JobTracker::take_submission(Tracked& tracked) {
  const auto id = tracked.submission.get();
  --m_unanswered;
  tracked.job.note_submission(id);
  if (id) {
    m_maybe_live.insert(*id);
    m_has_answered = true;
  }
}

void JobTracker::note_pending(Tracked& tracked, const JobStatus& status, std::vector<Update>& updates) {
  ClusterJob& job = tracked.job;
  const std::string& reason = status.pending_reason;
  const Seconds now = m_cluster.clock.now();
  if (std::exchange(tracked.pending_reason, reason) != reason) {
    tracked.pending_since = now;
    updates.emplace_back(
        ExecutorNotice{fmt::format("{}: {} {} is pending ({})", m_plan.stages[job.spec().stage].name,
                                   m_cluster.batch.names().job, job.id(), reason)});
  }
  const std::string stuck = fmt::format("job {} cannot start ({})", job.id(), reason);
  const std::string& key = m_cluster.batch.names().settings_key;
  const bool too_long = status.longest_limit && *status.longest_limit < job.spec().limit;
  const StageDefinition& stage = *m_plan.stages[job.spec().stage].definition;
  if (too_long && !m_cluster.batch.settings_for(stage).fixed_limit) {
    job.abort({.reason = stuck + "; asking for " + format_duration(*status.longest_limit),
               .longest_limit = status.longest_limit});
  } else if (too_long || status.pending_cause == PendingCause::time_limit) {
    job.abort({.reason = fmt::format("{}; set a shorter {}.time", stuck, key), .is_final = true});
  } else if (status.pending_cause == PendingCause::configuration &&
             now - tracked.pending_since > config().patience) {
    job.abort(
        {.reason = fmt::format("{}; check the stage's nodes and its {} keys", stuck, key), .is_final = true});
  }
}

// A job is recognised by the run's tag, which finds one whose id was lost, and by its id, since a site may
// rewrite the tag.
std::set<std::string> JobTracker::live_ids(const std::vector<JobStatus>& statuses) const {
  std::set<std::string> ids;
  for (const JobStatus& status : statuses) {
    const bool is_ours = !status.name.empty() || m_maybe_live.contains(status.id);
    if (is_ours && status.state != JobState::ended && status.state != JobState::ending) {
      ids.insert(status.id);
    }
  }
  return ids;
}

void JobTracker::apply_statuses(const std::vector<JobStatus>& statuses, const Listing& listing,
                                std::vector<Update>& updates) {
  std::map<std::string, const JobStatus*> by_id_or_name;
  for (const JobStatus& status : statuses) {
    by_id_or_name[status.id] = by_id_or_name[status.name] = &status;
  }
  m_untracked_ids = m_maybe_live = live_ids(statuses);
  for (size_t i = 0; i < m_jobs.size(); ++i) {
    ClusterJob& job = m_jobs[i].job;
    if (job.ended()) {
      continue;
    }
    if (i >= listing.job_count) {  // the listing is older than this job
      if (!job.id().empty()) {
        m_maybe_live.insert(job.id());
      }
      continue;
    }
    const JobStatus* status = by_id_or_name[job.id().empty() ? job.name() : job.id()];
    job.apply_status(status, listing.asked, updates);
    if (!job.ended()) {
      m_untracked_ids.erase(job.id());
      if (status->state == JobState::pending && !status->pending_reason.empty() && !job.stopping()) {
        note_pending(m_jobs[i], *status, updates);
      }
    }
  }
}

// Jobs go on while the batch system is down, and their passes count. Only results that need its confirmation
// wait.
void JobTracker::note_outage(const Error& error, const Listing& listing, std::vector<Update>& updates) {
  const BatchNames& names = m_cluster.batch.names();
  if (!m_unreachable_since) {
    m_unreachable_since = m_cluster.clock.now();
    updates.emplace_back(ExecutorNotice{
        fmt::format("{} does not answer, and will be asked again: {}", names.system, error.message)});
  }
  const bool out_of_patience = m_cluster.clock.now() - *m_unreachable_since > config().patience;
  for (size_t i = 0; i < listing.job_count; ++i) {
    ClusterJob& job = m_jobs[i].job;
    if (job.spec().uses_launcher) {
      job.excuse_running_tests(
          fmt::format("{} did not answer while it ran through {}", names.system, names.launcher));
    }
    if (!job.ended() && (out_of_patience || job.should_be_cancelled())) {
      job.mark_lost(
          {.reason = fmt::format("{} did not answer: {}", names.system, error.message), .retry_test = false},
          updates);
      job.dismiss();
    }
  }
}

void JobTracker::take_listing(Listing listing, std::vector<Update>& updates) {
  if (const auto statuses = listing.answer.get()) {
    m_unreachable_since.reset();
    m_has_answered = true;
    apply_statuses(*statuses, listing, updates);
  } else {
    note_outage(statuses.error(), listing, updates);
  }
  for (size_t i = 0; i < listing.job_count; ++i) {
    m_jobs[i].listed = true;
  }
  m_last_listing = m_cluster.clock.now();
}

// The answer to a cancellation is not read. The next listing shows whether it worked.
void JobTracker::cancel_stopping_jobs() {
  const Seconds now = m_cluster.clock.now();
  if ((m_cancellation.valid() && !is_ready(m_cancellation)) ||
      (m_last_cancel && now - *m_last_cancel <= k_quickest_poll)) {
    return;
  }
  std::vector<std::string> ids(m_untracked_ids.begin(), m_untracked_ids.end());
  for (const Tracked& tracked : m_jobs) {
    if (tracked.job.should_be_cancelled() && !tracked.job.id().empty()) {
      ids.push_back(tracked.job.id());
    }
  }
  if (!ids.empty()) {
    m_cancellation = m_cluster.batch.cancel(std::move(ids));
    m_untracked_ids.clear();
    m_last_cancel = now;
  }
}

void JobTracker::list_if_due() {
  bool needed = m_has_answered && m_unreachable_since;
  bool urgent = false;
  for (const Tracked& tracked : m_jobs) {
    const ClusterJob& job = tracked.job;
    needed = needed || !tracked.listed || !job.ended();
    urgent = urgent || !tracked.listed ||
             (!job.ended() && (job.awaits_status() || (job.fault() && job.stopping())));
  }
  const Seconds now = m_cluster.clock.now();
  const Seconds interval = urgent ? std::min(config().poll, k_quickest_poll) : config().poll;
  if (needed && !m_listing && (!m_last_listing || now - *m_last_listing >= interval)) {
    m_listing = Listing{m_cluster.batch.list(), now, m_jobs.size()};
  }
}

void JobTracker::poll(std::vector<Update>& updates) {
  // Calls are answered in order. So if the listing is ready now, the loop below takes every earlier
  // submission.
  const bool has_listing = m_listing && is_ready(m_listing->answer);
  for (Tracked& tracked : m_jobs) {
    if (is_ready(tracked.submission)) {
      take_submission(tracked);
    }
    if (!tracked.submission.valid() && !tracked.job.ended()) {
      tracked.job.read_journal(Transport::Read::if_due, updates);
      if (tracked.job.is_unresponsive()) {
        tracked.job.mark_lost({"its " + m_cluster.batch.names().job + " did not answer"}, updates);
      }
    }
  }
  if (has_listing) {
    take_listing(*std::exchange(m_listing, std::nullopt), updates);
  }
  cancel_stopping_jobs();
  list_if_due();
}

Result<> JobTracker::cancel_all() {
  constexpr Seconds k_longest{30};
  constexpr Seconds k_first_pause{0.08};
  constexpr Seconds k_time_to_end{0.24};
  if (m_jobs.empty()) {
    return {};
  }
  for (Tracked& tracked : m_jobs) {
    if (!tracked.job.ended()) {
      tracked.job.dismiss();
    }
  }
  for (Tracked& tracked : m_jobs) {
    if (tracked.submission.valid()) {
      take_submission(tracked);
    }
  }
  // Idle jobs get a moment to end by themselves, so that the batch system records them as completed.
  const Seconds dismissed = m_cluster.clock.now();
  const Seconds deadline = dismissed + k_longest;
  for (Seconds pause = k_first_pause; m_cluster.clock.now() < deadline;
       pause = std::min(pause * 2, k_quickest_poll)) {
    m_cluster.clock.sleep(pause);
    if (const auto statuses = m_cluster.batch.list().get()) {
      m_maybe_live = live_ids(*statuses);
    }
    if (m_maybe_live.empty()) {
      return {};
    }
    if (m_cluster.clock.now() - dismissed >= k_time_to_end) {
      m_cluster.batch.cancel({m_maybe_live.begin(), m_maybe_live.end()}).wait();
    }
  }
  const BatchNames& names = m_cluster.batch.names();
  return fail(
      ErrorKind::unavailable,
      fmt::format("these {}s may still be in {}'s queue; cancel them with: {}", names.job, names.system,
                  m_cluster.batch.cancel_line({m_maybe_live.begin(), m_maybe_live.end()})));
}

}  // namespace proctor
