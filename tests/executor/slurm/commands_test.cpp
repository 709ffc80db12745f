#include "executor/slurm/commands.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a job asks for its stage's GPUs on each node, with the stage's options over the project's") {
  const Catalog catalog = load({.config = "slurm: {partition: gpu, account: team, qos: low, exclude: n9}",
                                .stages = "- {name: GB200-8_GPUs-2_Nodes-X, list: plain, slurm: {account: "
                                          "'', exclusive: true, options: [--switches=1]}}"});
  CHECK(allocation_arguments({"job-1", "X-1", &catalog.definitions.at(0), Seconds(61), true, {"n1"}},
                             {{"qos", "high"}}) ==
        Names{"--job-name=X-1", "--nodes=2", "--ntasks-per-node=4", "--exclude=n9,n1", "--exclusive",
              "--gres=gpu:gb200:4", "--partition=gpu", "--qos=high", "--time=2", "--switches=1"});
  CHECK(errors_of({.config = "slurm: {partiton: gpu, time: soon}"}) ==
        "proctor.yml:1: error: unknown key 'partiton'; did you mean 'partition'?\n"
        "proctor.yml:1: error: 'soon' is not a time limit; write minutes, or \"H:M:S\"\n");
}

TEST_CASE("Slurm's time formats") {
  CHECK(parse_slurm_time("90") == Seconds(5400));
  CHECK(parse_slurm_time("1:30") == Seconds(90));
  CHECK(parse_slurm_time("1:00:05") == Seconds(3605));
  CHECK(parse_slurm_time("2-1") == Seconds(2 * 86400 + 3600));
  CHECK_FALSE(parse_slurm_time("1:2:3:4"));
}

TEST_CASE("only a number from a successful sbatch is a job's id") {
  CHECK(parse_submission({ExitStatus{}, "site notice\n42;cluster\n"}).value() == "42");
  CHECK(parse_submission({ExitStatus{}, "", "over quota\n"}).error().message == "over quota");
  CHECK(parse_submission({std::nullopt, "42\n"}).error().message == "sbatch did not answer");
}

TEST_CASE("a job's id is spelled as squeue spells it") {
  CHECK(parse_submission({ExitStatus{}, "+042\n"}).value() == "42");
}

TEST_CASE("squeue's lines are matched by this run's tag") {
  const auto queue = parse_queue(
      "CLUSTER: a\n7|PENDING||gpu|N/A|ReqNodeNotAvail, Reserved|run:job-1|\n"
      "8|COMPLETING|n[1-2]|gpu|2026-03-01T12:00:00|None|other:job-1|\n",
      "run:");
  REQUIRE(queue.size() == 2);
  CHECK(queue[0].status.name == "job-1");
  CHECK(queue[0].status.pending_reason == "ReqNodeNotAvail, Reserved");
  CHECK_FALSE(queue[0].status.preempted);
  CHECK(queue[1].status.name.empty());
  CHECK(queue[1].status.preempted);
  CHECK(queue[1].status.state == JobState::ending);
}

TEST_CASE("Slurm's states and pending reasons are translated for the cluster executor") {
  const auto row_of = [](const std::string& state, const std::string& reason) {
    return parse_queue("7|" + state + "||gpu|N/A|" + reason + "|run:job-1|", "run:").at(0);
  };
  CHECK(row_of("BOOT_FAIL", "None").status.end_cause == EndCause::node_failure);
  CHECK(row_of("FAILED", "NonZeroExitCode").status.end_cause == EndCause::exited);
  CHECK(row_of("DEADLINE", "None").status.state == JobState::ended);
  CHECK(row_of("STOPPED", "None").status.state == JobState::suspended);
  CHECK(row_of("CONFIGURING", "None").status.state == JobState::changing);
  CHECK(row_of("PENDING", "None").status.pending_reason.empty());
  CHECK(row_of("PENDING", "Resources").status.pending_cause == PendingCause::none);
  CHECK(row_of("PENDING", "QOSMaxWallDurationPerJobLimit").status.pending_cause == PendingCause::time_limit);
  CHECK(row_of("PENDING", "InvalidQOS").status.pending_cause == PendingCause::configuration);
  CHECK(row_of("PENDING", "PartitionConfig").limiting_partition == "gpu");
}

}  // namespace proctor::testing
