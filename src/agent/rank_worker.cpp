#include "agent/rank_worker.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "agent/agent_process.hpp"
#include "agent/protocol.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

// The variables in which launchers give the rank and the local rank. Slurm's come last, because under mpirun
// they describe mpirun's daemons and not the ranks.
constexpr std::array<std::pair<const char*, const char*>, 4> k_rank_variables{
    {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"},
     {"PMI_RANK", "MPI_LOCALRANKID"},
     {"PROCTOR_RANK", "PROCTOR_LOCAL_RANK"},
     {"SLURM_PROCID", "SLURM_LOCALID"}}};

// `srun --mpi=pmi2` sets MPICH's variable for the rank, but only its own for the local rank.
std::string local_rank(const char* variable, int rank) {
  const bool started_by_srun = environment_value("SLURM_PROCID") == std::to_string(rank);
  return environment_value(variable).value_or(
      started_by_srun ? environment_value("SLURM_LOCALID").value_or("0") : "0");
}

std::string node_name() {
  utsname system{};
  ::uname(&system);
  return environment_value("SLURMD_NODENAME").value_or(system.nodename);
}

Result<TestDone> run_under_agent(const TestRequest& request, int rank, const std::string& report) {
  auto agent = start_agent();
  if (!agent) {
    return fail(agent.error());
  }
  agent->channel.send(encode(AgentRequest(request)));
  while (!agent->channel.closed()) {
    pollfd watched{agent->channel.fd(), POLLIN};
    ::poll(&watched, 1, -1);
    agent->channel.receive();
    while (const auto line = agent->channel.take_line()) {
      const auto reply = decode_reply(*line).value_or(JobEnded{});
      if (const auto* done = std::get_if<TestDone>(&reply)) {
        stop_agent(*agent);
        return *done;
      }
      if (std::holds_alternative<TimeLeft>(reply)) {
        (void)append_line(report, *line);  // if the file cannot be written, the result will say so
      }
      const auto* output = std::get_if<TestOutput>(&reply);
      for (const std::string_view text : lines(output != nullptr ? std::string_view(output->text) : "")) {
        write_all(STDOUT_FILENO, fmt::format("[rank {}] {}\n", rank, text));
      }
    }
  }
  return fail(ErrorKind::unavailable, "the agent was lost (" + stop_agent(*agent) + ")");
}

}  // namespace

std::string rank_request_path(const std::string& folder) {
  return folder + "/request";
}

std::string rank_report_path(const std::string& folder, int rank) {
  return fmt::format("{}/rank-{}", folder, rank);
}

Result<bool> serve_as_rank(const std::string& folder) {
  auto message = decode_request(read_file(rank_request_path(folder)).value_or(""));
  auto* request = message ? std::get_if<TestRequest>(&*message) : nullptr;
  if (request == nullptr) {
    return fail(ErrorKind::not_found, fmt::format("{} cannot read {}; every node must see that folder",
                                                  node_name(), rank_request_path(folder)));
  }
  const auto* source = std::ranges::find_if(
      k_rank_variables, [](const auto& names) { return environment_value(names.first).has_value(); });
  const auto number =
      source == k_rank_variables.end() ? std::nullopt : parse_integer(*environment_value(source->first));
  if (!number) {
    return fail(ErrorKind::invalid_input,
                "the launcher gave this process no rank; it must set one of Open MPI's, MPICH's or Slurm's "
                "variables, or PROCTOR_RANK");
  }
  const int rank = static_cast<int>(*number);
  const std::string report = rank_report_path(folder, rank);
  request->command.env["PROCTOR_RANK"] = std::to_string(rank);
  request->command.env["PROCTOR_LOCAL_RANK"] = local_rank(source->second, rank);
  request->log = report + ".log";
  if (request->role == RankRole::leader && rank != 0) {
    // Only the leader knows the test's time limit. The launching agent ends the followers after it.
    constexpr Seconds k_unlimited{1e8};
    request->role = RankRole::follower;
    request->timeout = k_unlimited;
  }
  if (auto started = append_line(report, encode(AgentReply(HostReady{.node = node_name()}))); !started) {
    return fail(started.error());
  }
  return run_under_agent(*request, rank, report).and_then([&](const TestDone& done) {
    return append_line(report, encode(AgentReply(done))).map([&] {
      return !ends_other_ranks(done.report, request->filter);
    });
  });
}

}  // namespace proctor
