#include <algorithm>

#include "support/catch.hpp"
#include "support/cluster_scene.hpp"

namespace proctor::testing {

TEST_CASE("a job runs its stage's tests one after another, and then ends by itself") {
  ClusterScene scene(cluster_project("a\nb"));
  CHECK(scene.run() == "a:passed b:passed");
  CHECK(scene.cluster.log == Names{"submit job-1", "job-1 runs a", "job-1 runs b"});
  CHECK(scene.cluster.job("job-1").status.state_text == "COMPLETED");
  CHECK(scene.first_test().attempts.at(0).place == "job 101 on n1");
  CHECK(scene.stopped);
}

TEST_CASE("a job takes over the tests of a shard that is stuck in the queue") {
  ClusterScene scene(cluster_project("a\nb", "", ", shards: 2"));
  scene.cluster.on_submit = [](FakeCluster::Job& job) {
    job.starts_at += Seconds(job.request.name == "job-2" ? 900 : 0);
  };
  CHECK(scene.run() == "a:passed b:passed");
  CHECK(scene.cluster.log ==
        Names{"submit job-1", "submit job-2", "job-1 runs a", "cancel 102", "job-1 runs b"});
}

TEST_CASE("-j limits the jobs of a run") {
  ClusterScene scene(cluster_project("a\nb", "", ", shards: 2"));
  scene.most_jobs = 1;
  CHECK(scene.run() == "a:passed b:passed");
  CHECK(scene.cluster.log == Names{"submit job-1", "job-1 runs a", "job-1 runs b"});
}

TEST_CASE("a failure counts once the batch system confirms that the job is still running") {
  ClusterScene scene(cluster_project("a"));
  scene.cluster.outcome = [](const auto&, const auto&) { return Outcome::failed; };
  CHECK(scene.run() == "a:failed");
  CHECK(scene.first_test().attempts.size() == 1);
}

TEST_CASE("a test that dies with its job is not blamed, and runs again in a new job") {
  const auto [cause, state, reason] = GENERATE(table<EndCause, std::string, std::string>(
      {{EndCause::node_failure, "NODE_FAIL", "a node failed under job 101 on n1 (NODE_FAIL)"},
       {EndCause::preempted, "PREEMPTED", "job 101 on n1 was pre-empted or requeued (PREEMPTED)"},
       {EndCause::time_limit, "TIMEOUT", "job 101 on n1 reached its time limit (TIMEOUT)"},
       {EndCause::other, "CANCELLED", "Batch ended job 101 on n1 (CANCELLED)"},
       {EndCause::exited, "FAILED", "the worker of job 101 on n1 was lost (FAILED): its last words"}}));
  ClusterScene scene(cluster_project("a"));
  scene.cluster.at(1.5, [&, cause = cause, state = state] { scene.cluster.kill("job-1", cause, state); });
  CHECK(scene.run() == "a:passed");
  CHECK(scene.first_test().attempts.at(0).outcome == Outcome::not_run);
  CHECK(scene.first_test().attempts.at(0).reason == reason);
  const JobRequest& first = scene.cluster.job("job-1").request;
  const JobRequest& second = scene.cluster.job("job-2").request;
  CHECK(second.limit == (cause == EndCause::time_limit ? 2 : 1) * first.limit);
  CHECK(second.excluded_nodes.contains("n1") ==
        (cause == EndCause::node_failure || cause == EndCause::exited));
}

TEST_CASE("a test whose job runs out of memory is not tried again") {
  ClusterScene scene(cluster_project("a\nb"));
  scene.cluster.at(1.5, [&] { scene.cluster.kill("job-1", EndCause::out_of_memory, "OUT_OF_MEMORY"); });
  CHECK(scene.run() == "a:not_run b:passed");
}

TEST_CASE("a failure in a job that was suspended meanwhile does not count") {
  ClusterScene scene(cluster_project("a", "slurm: {poll_s: 1}"));
  scene.cluster.test_time = Seconds(5);
  scene.cluster.outcome = [](const auto&, const TestRequest& test) {
    return test.attempt_id.number == 1 ? Outcome::timeout : Outcome::passed;
  };
  scene.cluster.at(2, [&] { scene.cluster.job("job-1").status.state = JobState::suspended; });
  scene.cluster.at(4, [&] { scene.cluster.job("job-1").status.state = JobState::running; });
  CHECK(scene.run() == "a:passed");
  CHECK(scene.first_test().attempts.at(0).reason == "job 101 on n1 was suspended while it ran");
}

TEST_CASE("refused submissions are repeated with growing pauses, and then given up") {
  ClusterScene scene(cluster_project("a"));
  scene.cluster.refusal = "over quota";
  CHECK(scene.run() == "a:not_run");
  CHECK(scene.first_test().result.reason == "not submitted: over quota (gave up after 3 jobs)");
  CHECK(scene.first_test().result.refused);
  CHECK(scene.clock.now() >= Seconds(5 + 10));
}

TEST_CASE("a node that fails the preflight runs no test, and is excluded from later jobs") {
  ClusterScene scene(cluster_project("a", "slurm: {preflight: [check]}"));
  scene.cluster.outcome = [](const FakeCluster::Job& job, const auto&) {
    return job.status.nodes == "n1" ? Outcome::failed : Outcome::passed;
  };
  CHECK(scene.run() == "a:passed");
  CHECK(std::ranges::count(scene.cluster.log, "job-1 runs a") == 0);
  CHECK(scene.cluster.job("job-2").request.excluded_nodes == std::set<std::string>{"n1"});
}

TEST_CASE("a preflight that exits with 78 lets no test run, and blames no node") {
  ClusterScene scene(cluster_project("a", "slurm: {preflight: [check]}"));
  scene.cluster.outcome = [](const auto&, const auto&) { return Outcome::failed; };
  scene.cluster.exit_reason = "exit 78";
  CHECK(scene.run().starts_with("a:not_run"));
  CHECK(std::ranges::count(scene.cluster.log, "job-1 runs a") == 0);
  CHECK(scene.cluster.job("job-2").request.excluded_nodes.empty());
}

TEST_CASE("a job that asks for more time than its partition allows is replaced by a shorter one") {
  ClusterScene scene(cluster_project("a", "slurm: {retries: 0}"));
  scene.cluster.on_submit = [](FakeCluster::Job& job) {
    if (job.request.limit > Seconds(600)) {
      job.starts_at = Seconds::max();
      job.status.pending_reason = "PartitionTimeLimit";
      job.status.longest_limit = Seconds(600);
    }
  };
  CHECK(scene.run() == "a:passed");
  CHECK(scene.cluster.job("job-2").request.limit == Seconds(600));
}

TEST_CASE("a time limit is shortened for each limit that it meets, and no retry is used") {
  ClusterScene scene(cluster_project("a", "slurm: {retries: 0}"));
  scene.cluster.objection = [](const JobRequest& request) {
    SubmitError error = Error{ErrorKind::unavailable, "too long"};
    error.longest_limit = Seconds(600);
    return request.limit > Seconds(600) ? std::optional(error) : std::nullopt;
  };
  scene.cluster.on_submit = [](FakeCluster::Job& job) {
    if (job.request.limit > Seconds(300)) {
      job.starts_at = Seconds::max();
      job.status.pending_reason = "QOSMaxWallDurationPerJobLimit";
      job.status.pending_cause = PendingCause::time_limit;
      job.status.longest_limit = Seconds(300);
    }
  };
  CHECK(scene.run() == "a:passed");
  CHECK(scene.cluster.job("job-3").request.limit == Seconds(300));
}

TEST_CASE("a full queue is waited for beyond the patience, with one notice and no retry") {
  ClusterScene scene(cluster_project("a", "slurm: {retries: 0, patience_s: 30}"));
  scene.cluster.objection = [&](const JobRequest&) {
    SubmitError error = Error{ErrorKind::unavailable, "too many"};
    error.is_full = true;
    return scene.clock.now() < Seconds(200) ? std::optional(error) : std::nullopt;
  };
  CHECK(scene.run() == "a:passed");
  CHECK(scene.notices() == Names{"H100-X: not submitted: too many; waiting until other jobs have ended"});
  CHECK(scene.cluster.log.size() < 20);
  CHECK(scene.clock.now() < Seconds(230));
}

TEST_CASE("a job that the cluster's configuration keeps pending is given up after the patience") {
  ClusterScene scene(cluster_project("a", "slurm: {patience_s: 30}"));
  scene.cluster.on_submit = [](FakeCluster::Job& job) {
    job.starts_at = Seconds::max();
    job.status.pending_reason = "InvalidAccount";
    job.status.pending_cause = PendingCause::configuration;
  };
  CHECK(scene.run() == "a:not_run");
  CHECK(scene.first_test().result.reason ==
        "job 101 cannot start (InvalidAccount); check the stage's nodes and its batch keys (gave up after 1 "
        "job)");
  CHECK(scene.clock.now() > Seconds(30));
}

TEST_CASE("tests go on, and their passes count, while calls to the batch system get no answer") {
  ClusterScene scene(cluster_project("a\nb\nc", "slurm: {poll_s: 0.5}"));
  scene.cluster.at(1.2, [&] { scene.cluster.stalled = true; });
  StopSources watch;
  watch.request = [&](const RunRecord& record) {
    scene.cluster.stalled = scene.cluster.stalled && record.test({0, 2}).running.empty();
    return std::nullopt;
  };
  CHECK(scene.run(watch) == "a:passed b:passed c:passed");
  CHECK(scene.clock.now() < Seconds(5));
  CHECK(scene.cluster.listings < 9);  // a listing is not requested while another is unanswered
}

TEST_CASE("a job that is submitted while a listing is under way is not taken for lost") {
  ClusterScene scene(
      {.config = "slurm: {poll_s: 0.5}",
       .stages = "- {name: CPU-Build, run: [make]}\n- {name: H100-X, list: plain, needs: [CPU-Build]}",
       .plain = "a"});
  scene.cluster.at(1.2, [&] { scene.cluster.stalled = true; });
  scene.cluster.at(5, [&] { scene.cluster.stalled = false; });
  CHECK(scene.run() == "make:passed a:passed");
  CHECK(scene.notices().empty());
}

TEST_CASE("a failure that the batch system never confirms is not a result") {
  ClusterScene scene(cluster_project("a", "slurm: {patience_s: 20, retries: 0}"));
  scene.cluster.outcome = [](const auto&, const auto&) { return Outcome::failed; };
  scene.cluster.at(1.5, [&] { scene.cluster.down = true; });
  CHECK(scene.run() == "a:not_run");
  CHECK(scene.first_test().result.reason == "Batch did not answer: it is down");
  CHECK(scene.stopped.error().message ==
        "these jobs may still be in Batch's queue; cancel them with: cancel 101");
}

TEST_CASE("an expected failure needs no confirmation from the batch system") {
  ClusterScene scene(cluster_project("a XFAIL"));
  scene.cluster.outcome = [](const auto&, const auto&) { return Outcome::failed; };
  scene.cluster.failures_are_expected = true;
  scene.cluster.at(1.5, [&] { scene.cluster.down = true; });
  CHECK(scene.run() == "a:xfailed");
}

TEST_CASE("a job that an older controller submitted is replaced, whichever version it turns out to run") {
  const double absence = GENERATE(0.0, 10.0);
  ClusterScene scene(cluster_project("a"));
  scene.cluster.at(0.5, [] { throw ControllerDied(); });
  CHECK_THROWS_AS(scene.run(), ControllerDied);
  std::get<JobSpec>(scene.cluster.job("job-1").requests.front()).version = 1;
  scene.clock.advance(Seconds(absence));
  CHECK(scene.run() == "a:passed");
  CHECK(std::ranges::count(scene.cluster.log, "job-1 runs a") == 0);
  CHECK(std::ranges::count(scene.cluster.log, "job-2 runs a") == 1);
  CHECK(scene.notices().empty());
}

TEST_CASE("an interrupt cancels the running test and leaves no job in the queue") {
  ClusterScene scene(cluster_project("a\nb"));
  scene.cluster.test_time = Seconds(100);
  const auto signal = [&] {
    return scene.clock.now() > Seconds(2) ? std::optional<std::string>("stop") : std::nullopt;
  };
  CHECK(scene.run({signal}) == "a:cancelled b:not_run");
  CHECK(scene.cluster.job("job-1").status.state == JobState::ended);
}

TEST_CASE("a resumed run takes over its job's test, finished or not, without running it again") {
  const double absence = GENERATE(0.0, 10.0);
  ClusterScene scene(cluster_project("a\nb"));
  scene.cluster.at(1.5, [] { throw ControllerDied(); });
  CHECK_THROWS_AS(scene.run(), ControllerDied);
  scene.clock.advance(Seconds(absence));
  CHECK(scene.run() == "a:passed b:passed");
  CHECK(scene.cluster.log == Names{"submit job-1", "job-1 runs a", "submit job-2", "job-2 runs b"});
  CHECK(
      scene.first_test().result.fingerprint.empty());  // its executable may have changed while nobody watched
}

TEST_CASE("a job that runs another version of Proctor gets no test") {
  ClusterScene scene(cluster_project("a"));
  scene.cluster.journal_version = 1;
  CHECK(scene.run() == "a:not_run");
  CHECK(scene.first_test().result.reason ==
        "/spool/proctor is another version of Proctor; install this version on the nodes, or remove "
        "batch.proctor "
        "(gave up after 1 job)");
  CHECK(scene.cluster.log == Names{"submit job-1", "cancel 101"});
}

}  // namespace proctor::testing
