#include "executor/slurm/commands.hpp"

#include <utility>

#include "executor/slurm/client.hpp"
#include "executor/slurm/longest_limit.hpp"
#include "executor/slurm/reasons.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

std::string queue_line(const std::string& state, const std::string& reason) {
  return "7|" + state + "||gpu|N/A|" + reason + "|east|low|team|ann|2:00:00|run:job-1|\n";
}

QueueRow queue_row(const std::string& state, const std::string& reason) {
  return parse_queue(queue_line(state, reason), "run:").at(0);
}

}  // namespace

TEST_CASE("a job asks for its stage's GPUs on each node, with the stage's options over the project's") {
  const Catalog catalog = load({.config = "slurm: {partition: gpu, account: team, qos: low, exclude: n9}",
                                .stages = "- {name: GB200-8_GPUs-2_Nodes-X, list: plain, slurm: {account: "
                                          "'', exclusive: true, options: [--switches=1]}}"});
  CHECK(allocation_arguments({.config = {.high_priority = {{"qos", "high"}}}},
                             {"job-1", "X-1", &catalog.definitions.at(0), Seconds(61), true, {"n1"}}) ==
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
  CHECK(parse_submission({ExitStatus{}, "site notice\n42;cluster\n"}).value() == "42@cluster");
  CHECK(parse_submission({ExitStatus{}, "", "over quota\n"}).error().message == "over quota");
  CHECK(parse_submission({std::nullopt, "42\n"}).error().message == "sbatch did not answer");
}

TEST_CASE("a job's id is spelled as squeue spells it") {
  CHECK(parse_submission({ExitStatus{}, "+042\n"}).value() == "42");
}

TEST_CASE("squeue's lines are matched by this run's tag") {
  const auto queue = parse_queue(
      "CLUSTER: a\n7|PENDING||gpu|N/A|ReqNodeNotAvail, Reserved|a|low|team|ann|5:00|run:job-1|\n"
      "8|COMPLETING|n[1-2]|gpu|2026-03-01T12:00:00|None|a|low|team|ann|5:00|other:job-1|\n",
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
  CHECK(queue_row("BOOT_FAIL", "None").status.end_cause == EndCause::node_failure);
  CHECK(queue_row("FAILED", "NonZeroExitCode").status.end_cause == EndCause::exited);
  CHECK(queue_row("DEADLINE", "None").status.state == JobState::ended);
  CHECK(queue_row("STOPPED", "None").status.state == JobState::suspended);
  CHECK(queue_row("CONFIGURING", "None").status.state == JobState::changing);
  CHECK(queue_row("PENDING", "None").status.pending_reason.empty());
  CHECK(queue_row("PENDING", "Resources").status.pending_cause == PendingCause::none);
  CHECK(queue_row("PENDING", "QOSMaxWallDurationPerJobLimit").status.pending_cause ==
        PendingCause::time_limit);
  CHECK(queue_row("PENDING", "InvalidQOS").status.pending_cause == PendingCause::configuration);
  CHECK(queue_row("PENDING", "PartitionConfig").partition == "gpu");
}

TEST_CASE("a job that can never start is told from one that waits for others") {
  for (const char* reason :
       {"QOSMinGRES", "QOSMinCpuNotSatisfied", "QOSMaxGRESPerJob", "QOSMaxNodePerJobLimit",
        "QOSMaxGRESPerNode", "AssocMaxGRESPerJob", "AssocMaxMemPerNode", "MaxMemPerLimit",
        "launch failed requeued held",
        "Job's QOS not permitted to use this partition (gpu allows high not low)",
        "Job's_account_not_permitted_to_use_this_partition_(gpu_denies_team_including_team)",
        "Job's QOS not known, so it can't use this partition (gpu allows high)",
        "uid 7 not in group permitted to use this partition (gpu). groups allowed: lab"}) {
    CAPTURE(reason);
    CHECK(pending_cause_of(reason) == PendingCause::configuration);
  }
  for (const char* reason : {"QOSMaxGRESPerUser", "QOSMaxJobsPerUserLimit", "QOSGrpGRES", "AssocGrpGRES",
                             "MaxGRESPerAccount", "Priority", "ReqNodeNotAvail, Reserved for maintenance"}) {
    CAPTURE(reason);
    CHECK(pending_cause_of(reason) == PendingCause::none);
  }
  CHECK(pending_cause_of("QOSMaxGRESMinutesPerJob") == PendingCause::time_limit);
}

TEST_CASE("a limit per user lasts only while the user runs no job") {
  const std::string waiting = queue_line("PENDING", "QOSMaxGRESPerUser");
  const auto cause_beside = [&](const char* state) {
    return parse_queue(waiting + queue_line(state, "None"), "run:").at(0).status.pending_cause;
  };
  CHECK(cause_beside("RUNNING") == PendingCause::none);
  CHECK(cause_beside("COMPLETED") == PendingCause::configuration);
}

TEST_CASE("a refusal is known by its code, since every limit of accounting has the same sentence") {
  const auto objection_to = [](const std::string& code) {
    return objection_in(
        "sbatch: error: " + code +
        "\nsbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job "
        "submit limit, user's size and/or time limits)\n");
  };
  CHECK(objection_to("AssocMaxWallDurationPerJobLimit") == Objection::time_limit);
  CHECK(objection_to("AssocMaxSubmitJobLimit") == Objection::users_jobs);
  CHECK(objection_to("QOSGrpSubmitJobsLimit") == Objection::all_jobs);
  CHECK(objection_to("QOSMinGRES") == Objection::too_small);
  CHECK(objection_to("QOSMaxGRESPerJob") == Objection::other);
}

TEST_CASE("the longest limit of a pending job is asked for, or else guessed") {
  const auto longest = [](const char* reason, const std::map<std::string, std::string>& answers) {
    return longest_limit_of_pending(queue_row("PENDING", reason), [&](const Names& words) {
      const auto answer = answers.find(words.at(words.size() - 2));
      return answer == answers.end() ? "" : answer->second;
    });
  };
  CHECK(longest("PartitionConfig", {{"--partition=gpu", "10:00\n1:00:00\n"}}) == Seconds(3600));
  CHECK_FALSE(longest("PartitionConfig", {{"--partition=gpu", "10:00\ninfinite\n"}}));
  CHECK(longest("QOSMaxWallDurationPerJobLimit", {{"name=low", "00:30:00\n"}}) == Seconds(1800));
  CHECK(longest("QOSMaxWallDurationPerJobLimit", {{"qos", "\n00:05:00\n00:20:00\n2-00:00:00\n"}}) ==
        Seconds(1200));
  CHECK(longest("AssocMaxWallDurationPerJobLimit", {{"cluster=east", "00:45:00\n"}}) == Seconds(2700));
  CHECK(longest("AssocMaxWallDurationPerJobLimit", {}) == Seconds(3600));
  CHECK_FALSE(longest("Resources", {}));
}

TEST_CASE("the longest limit that sbatch accepts is found in few tries") {
  int tries = 0;
  const auto accepts = [&](Seconds limit) { return ++tries, limit <= Seconds(47 * 60); };
  CHECK(longest_accepted_limit(Seconds(30000), std::nullopt, accepts) == Seconds(47 * 60));
  CHECK(std::exchange(tries, 0) <= 9);
  CHECK(longest_accepted_limit(Seconds(30000), Seconds(47 * 60), accepts) == Seconds(47 * 60));
  CHECK(tries == 2);
  CHECK_FALSE(longest_accepted_limit(Seconds(600), Seconds(60), [](Seconds) { return false; }));
}

TEST_CASE("options name clusters and time limits in any of sbatch's spellings") {
  CHECK(clusters_in({"--clusters=a,b", "--cluster-constraint=x"}) == std::set<std::string>{"a", "b"});
  CHECK(clusters_in({"-M", "a"}) == std::set<std::string>{"a"});
  CHECK(clusters_in({"--mem=1"}).empty());
  CHECK(fixed_limit_in({.sbatch = {{"time", "5"}}, .options = {"-t7", "--time-min=1"}}) == Seconds(420));
  CHECK_FALSE(fixed_limit_in({.sbatch = {{"time", ""}}}));
  CHECK(scancel_commands({"1@east", "2", "3@east"}) ==
        std::vector<Names>{{"scancel", "2"}, {"scancel", "--clusters=east", "1", "3"}});
}

TEST_CASE("a site's variables reach Slurm, and those of an enclosing job do not") {
  for (const char* name :
       {"SLURM_MPI_TYPE", "SLURM_HINT", "SLURM_SACK_SOCKET", "SLURM_CONF_SERVER", "HOME"}) {
    CHECK_FALSE(misleads_slurm(name, true));
  }
  for (const char* name : {"SLURM_JOB_ID", "SLURM_MEM_PER_NODE", "SLURM_TIME_FORMAT", "SQUEUE_PARTITION"}) {
    CHECK(misleads_slurm(name, false));
  }
  CHECK(misleads_slurm("SLURM_CPU_BIND", true));
  CHECK_FALSE(misleads_slurm("SLURM_CPU_BIND", false));
}

}  // namespace proctor::testing
