#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "process/line_file.hpp"
#include "agent/rank_verdict.hpp"
#include "executor/slurm/commands.hpp"
#include "executor/cluster/time_limit.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a job asks for its stage's GPUs on each node, with the stage's options over the project's") {
  const Catalog catalog = load({.config = "slurm: {partition: gpu, account: team, qos: low, exclude: n9}",
                                .stages = "- {name: GB200-8_GPUs-2_Nodes-X, list: plain, slurm: {account: "
                                          "'', exclusive: true, options: [--switches=1]}}"});
  CHECK(allocation_arguments({"X-1", catalog.definitions.at(0), {{"qos", "high"}}, Seconds(61), {"n1"}}) ==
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

TEST_CASE("a time limit leaves room for one test to reach its own timeout") {
  const PlannedTest measured{.timeout = Seconds(600), .estimate = Seconds(50)};
  const PlannedTest unknown{.timeout = Seconds(3600)};
  CHECK(job_time_limit({&measured, &measured}, Seconds(0)) == Seconds(200 + 500 + 120));
  CHECK(job_time_limit(std::vector(100, &unknown), Seconds(0)) == Seconds(3 * 3600 + 120));
}

TEST_CASE("only a number from a successful sbatch is a job's id") {
  CHECK(parse_submission({ExitStatus{}, "site notice\n42;cluster\n"}).value() == "42");
  CHECK(parse_submission({ExitStatus{}, "", "over quota\n"}).error().message == "over quota");
  CHECK(parse_submission({std::nullopt, "42\n"}).error().message == "sbatch did not answer");
}

TEST_CASE("squeue's lines are matched by this run's tag") {
  const Queue queue = parse_queue(
      "CLUSTER: a\n7|PENDING||gpu|N/A|ReqNodeNotAvail, Reserved|run:job-1|\n"
      "8|COMPLETING|n[1-2]|gpu|2026-03-01T12:00:00|None|other:job-1|\n",
      "run:");
  REQUIRE(queue.size() == 2);
  CHECK(queue[0].name == "job-1");
  CHECK(queue[0].reason == "ReqNodeNotAvail, Reserved");
  CHECK_FALSE(queue[0].preempted);
  CHECK(queue[1].name.empty());
  CHECK(queue[1].preempted);
  CHECK_FALSE(queue[1].has_ended());
}

TEST_CASE("a journal's unfinished line is not read") {
  const std::string path =
      (std::filesystem::temp_directory_path() / ("proctor-journal-" + std::to_string(::getpid()))).string();
  LineReader reader(path);
  std::ofstream(path) << "one\ntw";
  CHECK(reader.read() == Names{"one"});
  std::ofstream(path, std::ios::app) << "o\n";
  CHECK(reader.read() == Names{"two"});
  std::filesystem::remove(path);
}

TEST_CASE("the rank that failed first is blamed, not those that lost their peer") {
  const RankState passed{true, "n1", Attempt{.outcome = Outcome::passed}, 1};
  const RankState victim{true, "n1", Attempt{.outcome = Outcome::failed, .reason = "exit 1"}, 3};
  const RankState culprit{true, "n2", Attempt{.outcome = Outcome::failed, .reason = "signal SIGSEGV"}, 2};
  const JobDone done = judge_ranks({passed, victim, culprit}, {.outcome = Outcome::failed});
  CHECK(done.attempt.reason == "rank 2 on n2: signal SIGSEGV");
  CHECK(done.blamed_node == "n2");
  CHECK(judge_ranks({passed, passed}, {.outcome = Outcome::passed}).attempt.outcome == Outcome::passed);
  CHECK(judge_ranks({passed, passed}, {.outcome = Outcome::failed}).attempt.outcome == Outcome::failed);
}

}  // namespace proctor::testing
