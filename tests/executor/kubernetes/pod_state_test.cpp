#include "executor/kubernetes/pod_state.hpp"

#include "executor/kubernetes/kubectl.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

PodState pod_with(const std::string& status, const std::string& more_metadata = "") {
  const auto pods =
      parse_pods(R"({"items": [{"metadata": {"name": "p", "labels": {"proctor-job": "job-1"})" +
                 more_metadata + R"(}, "spec": {"nodeName": "n1"}, "status": {)" + status + "}}]}");
  REQUIRE(pods);
  return pods->at(0);
}

std::string tests_in(const std::string& state) {
  return R"("containerStatuses": [{"name": "proxy", "state": {"running": {}}}, {"name": "tests", "state": )" +
         state + "}]";
}

std::string loader_in(const std::string& state) {
  return R"("initContainerStatuses": [{"name": "loader", "state": )" + state + "}]";
}

const std::string k_deleted = R"(, "deletionTimestamp": "2026-01-01T00:00:00Z")";

Error error_of(const std::string& printed) {
  return kubectl_error({.status = ExitStatus{.code = 1}, .err = printed});
}

TEST_CASE("a pod advances from waiting through loading to running") {
  CHECK(pod_with("").phase == PodPhase::waiting);
  CHECK(pod_with(loader_in(R"({"waiting": {"reason": "PodInitializing"}})")).obstacle == PodObstacle::none);
  CHECK(pod_with(loader_in(R"({"running": {}})")).phase == PodPhase::loading);
  const PodState pod =
      pod_with(loader_in(R"({"terminated": {"exitCode": 0}})") + "," + tests_in(R"({"running": {}})"));
  CHECK(pod.phase == PodPhase::running);
  CHECK(pod.job == "job-1");
  CHECK(pod.node == "n1");
}

TEST_CASE("an answer that is no list of pods is an error") {
  for (const char* answer : {"", "{}", "[]", R"({"items": null})", "Please log in"}) {
    CHECK_FALSE(parse_pods(answer));
  }
}

TEST_CASE("what keeps a pod waiting is given in Kubernetes' words") {
  const PodState unscheduled = pod_with(R"("conditions": [{"type": "PodScheduled", "status": "False",
    "reason": "Unschedulable", "message": "0/2 nodes are available: 2 Insufficient nvidia.com/gpu. preemption: 0/2"}])");
  CHECK(unscheduled.reason == "Unschedulable: 0/2 nodes are available: 2 Insufficient nvidia.com/gpu.");
  CHECK(unscheduled.obstacle == PodObstacle::shortage);
  const auto pulling = [](const std::string& message) {
    return pod_with(loader_in(R"({"waiting": {"reason": "ErrImagePull", "message": ")" + message + "\"}}"));
  };
  CHECK(pulling("i/o timeout").obstacle == PodObstacle::passing);
  CHECK(pulling("engine:13: not found").obstacle == PodObstacle::lasting);
  CHECK(pulling("engine:13: not found").reason == "ErrImagePull: engine:13: not found");
}

TEST_CASE("an out-of-memory kill ends a pod only if its container did not survive") {
  const auto ended = [](const std::string& code) {
    return pod_with(tests_in(R"({"terminated": {"reason": "OOMKilled", "exitCode": )" + code + "}}"));
  };
  CHECK(ended("137").end_cause == EndCause::out_of_memory);
  CHECK(ended("137").phase == PodPhase::ended);
  CHECK(ended("0").end_cause == EndCause::exited);
}

TEST_CASE("the cause of a pod's end comes before the exit of its container") {
  const std::string killed = "," + tests_in(R"({"terminated": {"reason": "Error", "exitCode": 137}})");
  const PodState evicted = pod_with(
      R"("phase": "Failed", "reason": "Evicted", "message": "The node was low on memory. ")" + killed);
  CHECK(evicted.end_cause == EndCause::evicted);
  CHECK(evicted.reason == "Evicted: The node was low on memory.");
  CHECK(pod_with(R"("phase": "Failed", "reason": "DeadlineExceeded")" + killed).end_cause ==
        EndCause::time_limit);
  CHECK(pod_with(R"("phase": "Failed")" + killed).reason == "exit 137, Error");
}

TEST_CASE("a disruption ends a pod only once it is being deleted") {
  const std::string status = tests_in(R"({"running": {}})") + R"(, "conditions": [
    {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}])";
  CHECK(pod_with(status).phase == PodPhase::running);
  CHECK(pod_with(status, k_deleted).end_cause == EndCause::evicted);
  CHECK(pod_with(tests_in(R"({"running": {}})"), k_deleted).reason == "someone has deleted it");
}

TEST_CASE("a pod that is not ready has lost its node only if no kubelet says why") {
  const auto with_reason = [](const std::string& reason) {
    return pod_with(tests_in(R"({"running": {}})") +
                    R"(, "conditions": [{"type": "ContainersReady", "status": "True"},
      {"type": "Ready", "status": "False", "reason": ")" +
                    reason + "\"}]");
  };
  CHECK(with_reason("").node_is_lost);
  CHECK(with_reason("").end_cause == EndCause::node_failure);
  CHECK(with_reason("ReadinessGatesNotReady").phase == PodPhase::running);
}

TEST_CASE("a loader lacks a shell if sh or one of its commands is missing") {
  const auto ended = [](const std::string& how) {
    return pod_with(loader_in(R"({"terminated": {)" + how + "}}"));
  };
  CHECK(ended(R"("exitCode": 127)").loader_lacks_shell);
  CHECK(ended(R"("exitCode": 128, "message": "exec: \"sh\": executable file not found in $PATH")")
            .loader_lacks_shell);
  const PodState other = ended(R"("exitCode": 255, "reason": "Error", "message": "exec format error\n")");
  CHECK_FALSE(other.loader_lacks_shell);
  CHECK(other.reason == "the container loader: exit 255, Error: exec format error");
}

TEST_CASE("kubectl's errors tell a full quota, a refusal and an outage apart") {
  const std::string forbidden =
      R"(Error from server (Forbidden): error when creating "STDIN": pods "p" is forbidden: )";
  const Error quota = error_of(forbidden + "exceeded quota: gpus, requested: requests.nvidia.com/gpu=2\n");
  CHECK(quota.kind == ErrorKind::conflict);
  CHECK(quota.message == "exceeded quota: gpus, requested: requests.nvidia.com/gpu=2");
  CHECK(error_of(forbidden + "failed quota: cpus: must specify limits.cpu").kind == ErrorKind::invalid_input);
  const Error outage =
      error_of("E0102 15:04:05.1 7 memcache.go:265] \"Unhandled Error\"\nThe connection was refused\n");
  CHECK(outage.kind == ErrorKind::unavailable);
  CHECK(outage.message == "The connection was refused");
}

TEST_CASE("a pod is forgotten an hour after its end, or after a day without a node") {
  const WallTime now = wall_now();
  const auto ago = [&](int minutes) { return format_utc(now - std::chrono::minutes(minutes)); };
  const int day = 24 * 60;
  PodState pod{.job = "job-1", .created = ago(day - 1)};
  CHECK_FALSE(is_forgotten(pod, now));
  pod.created = ago(day + 1);
  CHECK(is_forgotten(pod, now));
  // Its loader has ended, and its image is still being pulled.
  pod.node = "n1";
  pod.finished = ago(61);
  CHECK_FALSE(is_forgotten(pod, now));
  pod.phase = PodPhase::ended;
  CHECK(is_forgotten(pod, now));
  pod.finished = ago(59);
  CHECK_FALSE(is_forgotten(pod, now));
  // It has reached its deadline before any container ran.
  pod.finished.clear();
  CHECK(is_forgotten(pod, now));
  pod.job.clear();
  CHECK_FALSE(is_forgotten(pod, now));
}

}  // namespace
}  // namespace proctor::testing
