#include "executor/cluster/job_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.hpp"

namespace proctor {
namespace {

// squeue is never called more often than this, unless `poll_s` itself is shorter.
constexpr Seconds k_quickest_poll{2};
// Reasons for pending that only an administrator or a change to the request will lift.
constexpr std::array k_lasting_reasons{"PartitionNodeLimit", "PartitionConfig", "BadConstraints",
                                       "InvalidAccount",     "InvalidQOS",      "AccountNotAllowed",
                                       "QOSNotAllowed"};

std::string name_of(const SlurmJob& job) {
  return std::filesystem::path(job.folder()).filename().string();
}

}  // namespace

void SlurmQueue::submit(SlurmJob job, std::vector<std::string> options,
                        const std::vector<std::string>& command) {
  options.push_back("--comment=" + m_tag + name_of(job));
  options.insert(options.end(), command.begin(), command.end());
  const auto id = submit_job(std::move(options), job.folder());
  job.id = id.value_or("");
  if (!id) {
    job.dismiss();  // in case Slurm did take it, and only the answer was lost
    job.refuse({"not submitted: " + id.error().message});
  }
  m_jobs.push_back(std::move(job));
  m_submitted_lately = true;
  if (id) {
    m_unconfirmed.insert(*id);
    m_has_answered = true;
  }
}

void SlurmQueue::note_pending(SlurmJob& job, const QueuedJob& seen, std::vector<Report>& reports) {
  auto& [reason, since] = m_pending_reasons[job.id];
  const bool is_news = std::exchange(reason, seen.reason) != seen.reason;
  if (is_news) {
    since = steady_now();
    reports.push_back({0, Remark{fmt::format("{}: job {} is pending ({})",
                                             m_plan.stages[job.plan().stage].name, job.id, reason)}});
  }
  const std::string stuck = fmt::format("job {} cannot start ({})", job.id, reason);
  // Too long a limit reads PartitionConfig until the scheduler has looked closer.
  const auto most =
      is_news && reason.starts_with("Partition") ? longest_time_in(seen.partition) : std::nullopt;
  const bool too_long = most && *most < job.plan().limit;
  if (too_long && job.plan().limit_can_grow) {
    job.condemn({.reason = stuck + "; asking for " + format_duration(*most), .most_time = most});
  } else if (too_long || reason == "PartitionTimeLimit" || reason.ends_with("MaxWallDurationPerJobLimit")) {
    job.condemn({.reason = stuck + "; set a shorter slurm.time", .is_final = true});
  } else if (std::ranges::find(k_lasting_reasons, reason) != k_lasting_reasons.end() &&
             steady_now() - since > m_plan.catalog->config.cluster.patience) {
    job.condemn({.reason = stuck + "; check the stage's nodes and its slurm keys", .is_final = true});
  }
}

// By comment, which finds a job whose id was lost, and by id, since a site may rewrite comments.
std::set<std::string> SlurmQueue::unended(const Queue& queue) const {
  std::set<std::string> ids;
  for (const QueuedJob& seen : queue) {
    if ((!seen.name.empty() || m_unconfirmed.contains(seen.id)) && !seen.has_ended() &&
        seen.state != "COMPLETING") {
      ids.insert(seen.id);
    }
  }
  return ids;
}

void SlurmQueue::take(const Queue& queue, Seconds asked, std::vector<Report>& reports) {
  std::map<std::string, const QueuedJob*> known;
  for (const QueuedJob& seen : queue) {
    known[seen.id] = known[seen.name] = &seen;
  }
  m_strays = m_unconfirmed = unended(queue);
  for (SlurmJob& job : m_jobs) {
    if (job.ended()) {
      continue;
    }
    const QueuedJob* seen = known[job.id.empty() ? name_of(job) : job.id];
    job.take_state(seen, asked, reports);
    if (!job.ended()) {
      m_strays.erase(job.id);
      if (seen->state == "PENDING" && seen->reason != "None" && !job.leaving()) {
        note_pending(job, *seen, reports);
      }
    }
  }
}

// Jobs go on without Slurm's controller, and so do their passes; only what needs its word has to wait.
void SlurmQueue::note_outage(const Error& error, std::vector<Report>& reports) {
  if (!m_unreachable_since) {
    m_unreachable_since = steady_now();
    reports.push_back({0, Remark{"Slurm does not answer, and will be asked again: " + error.message}});
  }
  for (SlurmJob& job : m_jobs) {
    const bool hopeless = steady_now() - *m_unreachable_since > m_plan.catalog->config.cluster.patience;
    if (job.plan().uses_srun) {
      job.cast_doubt("Slurm did not answer while it ran through srun");
    }
    if (!job.ended() && (hopeless || job.should_be_cancelled())) {
      job.write_off({.reason = "Slurm did not answer: " + error.message, .retry_test = false}, reports);
      job.dismiss();
    }
  }
}

void SlurmQueue::cancel_leavers() {
  std::vector<std::string> ids(m_strays.begin(), m_strays.end());
  for (const SlurmJob& job : m_jobs) {
    if (job.should_be_cancelled() && !job.id.empty()) {
      ids.push_back(job.id);
    }
  }
  if (!ids.empty() && steady_now() - m_last_cancel > k_quickest_poll) {
    (void)cancel_jobs(ids);  // the next squeue shows whether it worked
    m_strays.clear();
    m_last_cancel = steady_now();
  }
}

void SlurmQueue::follow(std::vector<Report>& reports) {
  bool urgent = m_submitted_lately;
  bool any = m_submitted_lately || unreachable_since();
  for (SlurmJob& job : m_jobs) {
    if (!job.ended()) {
      job.read_journal(false, reports);
      if (job.is_past_waiting_for()) {
        job.write_off({"its job did not answer"}, reports);
      }
      urgent = urgent || job.awaits_slurm() || (job.fault() && job.leaving());
      any = true;
    }
  }
  cancel_leavers();
  const Seconds poll = m_plan.catalog->config.cluster.poll;
  const Seconds asked = steady_now();
  if (any && asked - m_last_poll >= (urgent ? std::min(poll, k_quickest_poll) : poll)) {
    if (const auto queue = query_queue(m_tag)) {
      m_unreachable_since.reset();
      m_has_answered = true;
      take(*queue, asked, reports);
    } else {
      note_outage(queue.error(), reports);
    }
    m_last_poll = steady_now();
    m_submitted_lately = false;
  }
}

Result<> SlurmQueue::clear() {
  constexpr Seconds k_longest{30};
  if (m_jobs.empty()) {
    return {};
  }
  for (SlurmJob& job : m_jobs) {
    if (!job.ended()) {
      job.dismiss();
    }
  }
  // Those that are idle leave by themselves within the first pause, and so end as COMPLETED.
  const Seconds deadline = steady_now() + k_longest;
  for (Seconds pause{0.25}; steady_now() < deadline; pause = std::min(pause * 2, k_quickest_poll)) {
    ::usleep(static_cast<useconds_t>(pause.count() * 1e6));
    const auto queue = query_queue(m_tag);
    m_unconfirmed = queue ? unended(*queue) : m_unconfirmed;
    if (m_unconfirmed.empty()) {
      return {};
    }
    (void)cancel_jobs({m_unconfirmed.begin(), m_unconfirmed.end()});
  }
  return fail("these jobs may still be in Slurm's queue; cancel them with: scancel " +
              join({m_unconfirmed.begin(), m_unconfirmed.end()}, " "));
}

std::string job_tag(const std::string& run_token) {
  return "proctor:" + run_token + ":";
}

Result<> cancel_abandoned_jobs(const std::string& run_token) {
  return query_queue(job_tag(run_token)).and_then([](const Queue& queue) {
    std::vector<std::string> ids;
    for (const QueuedJob& job : queue) {
      if (!job.name.empty() && !job.has_ended()) {
        ids.push_back(job.id);
      }
    }
    return ids.empty() ? Result<>{} : cancel_jobs(ids);
  });
}

}  // namespace proctor
