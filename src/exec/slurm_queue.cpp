#include "exec/slurm_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace proctor {
namespace {

// squeue is never called more often than this, unless `poll_s` itself is shorter.
constexpr Seconds k_quickest_poll{2};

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
}

void SlurmQueue::take(const Queue& queue, Seconds asked, std::vector<Report>& reports) {
  std::set<std::string> live;
  for (SlurmJob& job : m_jobs) {
    const auto found = queue.find(name_of(job));
    const QueuedJob* seen = found == queue.end() ? nullptr : &found->second;
    if (!job.ended()) {
      job.take_state(seen, asked, reports);
    }
    if (job.ended()) {
      continue;
    }
    live.insert(name_of(job));
    if (seen->state == "PENDING" && seen->reason != "None" && !job.leaving() &&
        std::exchange(m_pending_reasons[job.id], seen->reason) != seen->reason) {
      reports.push_back({0, Remark{fmt::format("{}: job {} is pending ({})",
                                               m_plan.stages[job.plan().stage].name, job.id, seen->reason)}});
    }
  }
  m_strays.clear();
  for (const auto& [name, seen] : queue) {
    if (!live.contains(name) && !seen.has_ended()) {
      m_strays.insert(seen.id);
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
  bool any = false;
  for (SlurmJob& job : m_jobs) {
    if (!job.ended()) {
      job.read_journal(false, reports);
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
  std::vector<std::string> ids;
  for (SlurmJob& job : m_jobs) {
    if (!job.ended()) {
      job.dismiss();
      ids.push_back(job.id);
    }
  }
  // Those that are idle leave by themselves within the first pause, and so end as COMPLETED.
  const Seconds deadline = steady_now() + k_longest;
  for (Seconds pause{0.25}; steady_now() < deadline; pause = std::min(pause * 2, k_quickest_poll)) {
    ::usleep(static_cast<useconds_t>(pause.count() * 1e6));
    const auto queue = query_queue(m_tag);
    if (!queue && std::ranges::all_of(ids, &std::string::empty)) {
      return {};
    }
    if (queue) {
      ids.clear();
      for (const auto& [name, seen] : *queue) {
        if (!seen.has_ended()) {
          ids.push_back(seen.id);
        }
      }
      if (ids.empty()) {
        return {};
      }
      (void)cancel_jobs(ids);
    }
  }
  return fail("these jobs may still be in Slurm's queue; cancel them with: scancel " + join(ids, " "));
}

}  // namespace proctor
