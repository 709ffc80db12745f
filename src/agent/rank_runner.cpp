#include "agent/rank_runner.hpp"

#include <algorithm>

#include "agent/rank_verdict.hpp"
#include "agent/rank_worker.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

// Each rank keeps the time limit itself, and needs this long after it to be killed and to say so.
constexpr Seconds k_reporting_time{20};
// After a rank has failed, for a launcher that does not end the others itself.
constexpr Seconds k_launcher_grace{3};
constexpr Seconds k_watch_interval{0.1};

Result<> prepare_folder(const TestRequest& job) {
  TestRequest own = job;
  own.ranks = {};
  own.gpus.clear();
  own.companions.clear();
  own.hang.silence.reset();  // often only rank 0 prints
  own.echo = true;
  Result<> prepared = create_empty_file(rank_job_path(job.ranks.folder)).and_then([&] {
    return append_line(rank_job_path(job.ranks.folder), encode(AgentRequest(std::move(own))));
  });
  for (int rank = 0; prepared && rank < job.ranks.count; ++rank) {
    prepared = create_empty_file(rank_report_path(job.ranks.folder, rank));
  }
  return prepared;
}

class RankWatch {
 public:
  explicit RankWatch(const Ranks& ranks) : m_states(static_cast<size_t>(ranks.count)) {
    for (int rank = 0; rank < ranks.count; ++rank) {
      m_reports.emplace_back(rank_report_path(ranks.folder, rank));
    }
  }

  const std::vector<RankState>& states() const { return m_states; }

  // True once a rank has gone wrong.
  bool look(bool thoroughly) {
    ++m_looks;
    for (size_t rank = 0; rank < m_states.size(); ++rank) {
      for (const std::string& line :
           thoroughly ? m_reports[rank].read() : m_reports[rank].read_with_backoff()) {
        const auto reply = decode_reply(line).value_or(JobEnded{});
        if (const auto* ready = std::get_if<HostReady>(&reply)) {
          m_states[rank] = {.started = true, .node = ready->node};
        } else if (const auto* done = std::get_if<TestDone>(&reply)) {
          m_states[rank].attempt = done->report.attempt;
          m_states[rank].order = m_looks;
          m_trouble = m_trouble || !is_acceptable(done->report.attempt.outcome);
        }
      }
    }
    return m_trouble;
  }

 private:
  std::vector<LineReader> m_reports;
  std::vector<RankState> m_states;
  size_t m_looks = 0;
  bool m_trouble = false;
};

}  // namespace

TestDone run_on_ranks(Supervisor& supervisor, const TestRequest& job) {
  using Wake = Supervisor::Wake;
  Command launch{job.ranks.launcher, job.command.sandbox.empty() ? job.command.dir : job.ranks.folder};
  launch.words.insert(launch.words.end(), {k_rank_argument, job.ranks.folder});
  if (const auto started = prepare_folder(job).and_then([&] { return supervisor.start(launch); }); !started) {
    return {.report = {{.outcome = Outcome::not_run, .reason = started.error().message}}};
  }
  RankWatch watch(job.ranks);
  Seconds deadline = steady_now() + job.timeout + k_reporting_time +
                     (job.hang.diagnostic.empty() ? Seconds(0) : job.hang.diagnostic_timeout);
  Wake wake = Wake::timeout;
  bool troubled = false;
  while (wake == Wake::timeout && steady_now() < deadline) {
    wake = supervisor.wait(std::min(deadline, steady_now() + k_watch_interval));
    if (watch.look(false) && !std::exchange(troubled, true)) {
      deadline = std::min(deadline, steady_now() + k_launcher_grace);
    }
  }
  watch.look(true);  // before the killing, whose victims are not to blame
  Attempt ending{.reason = supervisor.end_process(troubled && wake != Wake::exited ? Wake::cancelled : wake)};
  ending.outcome = wake == Wake::cancelled     ? Outcome::cancelled
                   : wake != Wake::exited      ? Outcome::timeout
                   : supervisor.status().is(0) ? Outcome::passed
                                               : Outcome::failed;
  return judge_ranks(watch.states(), ending);
}

}  // namespace proctor
