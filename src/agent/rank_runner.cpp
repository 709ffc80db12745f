#include "agent/rank_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "agent/rank_worker.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

// Each rank enforces the time limit itself. It then needs this long to kill its test and to report.
constexpr Seconds k_reporting_time{20};
// After a rank has failed, the launcher has this long to end the other ranks before the agent does.
constexpr Seconds k_launcher_grace{3};
// After the leader has finished, its followers have this long to exit.
constexpr Seconds k_follower_grace{10};
constexpr Seconds k_watch_interval{0.1};

// Writes the request that every rank runs, and an empty report file for each rank.
Result<> prepare_rank_files(const TestRequest& request, TestEnvironment& environment) {
  TestRequest for_rank = request;
  for_rank.ranks = {};
  for_rank.role = request.ranks.leader ? RankRole::leader : RankRole::peer;
  for_rank.gpus.clear();
  for_rank.companions.clear();
  for_rank.hang.silence.reset();  // often only rank 0 prints
  for_rank.echo = true;
  const std::string path = rank_request_path(request.ranks.folder);
  Result<> prepared =
      environment.add_port(for_rank.command.env)
          .and_then([&] { return create_empty_file(path); })
          .and_then([&] { return append_line(path, encode(AgentRequest(std::move(for_rank)))); });
  for (int rank = 0; prepared && rank < request.ranks.count; ++rank) {
    prepared = create_empty_file(rank_report_path(request.ranks.folder, rank));
  }
  return prepared;
}

// Reads the ranks' report files as they grow.
class RankWatch {
 public:
  explicit RankWatch(const TestRequest& request)
      : m_filter(request.filter), m_ranks(static_cast<size_t>(request.ranks.count)) {
    for (int rank = 0; rank < request.ranks.count; ++rank) {
      m_files.emplace_back(rank_report_path(request.ranks.folder, rank));
    }
  }

  const std::vector<RankReport>& ranks() const { return m_ranks; }
  // True once a rank has reported something that should end the others.
  bool has_failure() const { return m_has_failure; }

  // The latest time until which a rank has said that it may go on.
  Seconds extended_until() const { return m_extended_until; }

  // Unless `every_file` is set, a file that has been quiet for long may be passed over.
  void read(bool every_file) {
    ++m_reads;
    for (size_t i = 0; i < m_ranks.size(); ++i) {
      for (const std::string& line : every_file ? m_files[i].read() : m_files[i].read_with_backoff()) {
        auto reply = decode_reply(line).value_or(JobEnded{});
        if (const auto* ready = std::get_if<HostReady>(&reply)) {
          m_ranks[i] = {.started = true, .node = ready->node};
        } else if (const auto* time = std::get_if<TimeLeft>(&reply)) {
          m_extended_until = std::max(m_extended_until, steady_now() + time->left);
        } else if (auto* done = std::get_if<TestDone>(&reply)) {
          m_has_failure = m_has_failure || ends_other_ranks(done->report, m_filter);
          m_ranks[i].finished = true;
          m_ranks[i].report = std::move(done->report);
          m_ranks[i].arrival = m_reads;
        }
      }
    }
  }

 private:
  const CaseFilter& m_filter;
  std::vector<LineReader> m_files;
  std::vector<RankReport> m_ranks;
  size_t m_reads = 0;
  bool m_has_failure = false;
  Seconds m_extended_until{};
};

// The leader's result is the test's, unless a follower never started or failed by itself. A follower that
// was still running has been ended by this agent, and so has the launcher.
void keep_only_leader(AttemptReport& report) {
  const auto is_at_fault = [](const RankReport& rank) {
    return !rank.started || (rank.finished && !is_acceptable(rank.report.attempt.outcome));
  };
  if (!report.ranks.front().finished ||
      std::any_of(report.ranks.begin() + 1, report.ranks.end(), is_at_fault)) {
    return;
  }
  report.ranks.resize(1);
  if (report.launcher_outcome == Outcome::timeout) {
    report.launcher_outcome = Outcome::passed;
  }
}

// Each rank has kept its artifacts beside its own log, in a folder that is about to be deleted.
void gather_artifacts(Supervisor& supervisor, const Ranks& ranks) {
  const std::string gathered = ranks.folder + "/artifacts";
  std::error_code ignored;  // most ranks have none
  std::filesystem::create_directory(gathered, ignored);
  for (int rank = 0; rank < ranks.count; ++rank) {
    std::filesystem::rename(artifact_folder(rank_report_path(ranks.folder, rank) + ".log"),
                            fmt::format("{}/rank-{}", gathered, rank), ignored);
  }
  supervisor.keep_artifacts(gathered);
}

}  // namespace

AttemptReport run_on_ranks(Supervisor& supervisor, const TestRequest& request) {
  using Wake = Supervisor::Wake;
  Command launch{request.ranks.launcher,
                 request.command.sandbox.empty() ? request.command.dir : request.ranks.folder};
  launch.words.insert(launch.words.end(), {k_rank_argument, request.ranks.folder});
  if (const auto started = prepare_rank_files(request, supervisor.environment()).and_then([&] {
        return supervisor.start_plain(launch);
      });
      !started) {
    return {{.outcome = Outcome::not_run, .reason = started.error().message}};
  }
  RankWatch watch(request);
  const Seconds reporting_time =
      k_reporting_time + (request.hang.diagnostic.empty() ? Seconds(0) : request.hang.diagnostic_timeout);
  const Seconds limit = steady_now() + request.timeout;
  Seconds deadline = limit + reporting_time;
  bool is_decided = false;
  Wake wake = Wake::timeout;
  while (wake == Wake::timeout && steady_now() < deadline) {
    wake = supervisor.wait(std::min(deadline, steady_now() + k_watch_interval));
    watch.read(false);
    is_decided = watch.has_failure() || (request.ranks.leader && watch.ranks().front().finished);
    deadline =
        is_decided
            ? std::min(deadline, steady_now() + (watch.has_failure() ? k_launcher_grace : k_follower_grace))
            : std::max(limit, watch.extended_until()) + reporting_time;
  }
  const bool stopped_early = is_decided && wake != Wake::exited;
  // The files are read for the last time before any rank is killed, so that a killed rank is not blamed.
  watch.read(true);
  AttemptReport report{.ranks = watch.ranks()};
  report.launcher_reason = supervisor.end_process(stopped_early ? Wake::cancelled : wake);
  report.launcher_outcome = wake == Wake::cancelled     ? Outcome::cancelled
                            : wake != Wake::exited      ? Outcome::timeout
                            : supervisor.status().is(0) ? Outcome::passed
                                                        : Outcome::failed;
  for (size_t rank = 0; rank < report.ranks.size(); ++rank) {
    for (const std::string& leak : report.ranks[rank].report.attempt.leaks) {
      report.attempt.leaks.push_back(fmt::format("{} of rank {}", leak, rank));
    }
  }
  if (request.ranks.leader) {
    keep_only_leader(report);
  }
  gather_artifacts(supervisor, request.ranks);
  return report;
}

}  // namespace proctor
