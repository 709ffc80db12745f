#include "executor/kubernetes/pod_tracker.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {
namespace {

// A pod stays as the test leaves it. A deletion takes effect at once, unless the nodes are silent.
class FakePods final : public PodApi {
 public:
  std::map<std::string, PodState> pods;
  std::vector<std::string> log;
  std::optional<Error> refusal;
  Result<> installation;
  bool is_down = false;
  bool nodes_are_silent = false;

  Result<> create(const std::string& manifest) override {
    Json pod = *parse_json(manifest);
    const auto name = pod["metadata"]["name"].get<std::string>();
    log.push_back("create with " + pod["spec"]["initContainers"][0]["image"].get<std::string>());
    if (refusal) {
      return fail(*refusal);
    }
    REQUIRE(pods.emplace(name, PodState{name}).second);
    return {};
  }

  Result<std::vector<PodState>> list() override {
    std::vector<PodState> states;
    states.reserve(pods.size());
    for (const auto& [name, state] : pods) {
      states.push_back(state);
    }
    return is_down ? fail(ErrorKind::unavailable, "down") : Result<std::vector<PodState>>(states);
  }

  Result<> remove(const std::vector<std::string>& names, Deletion how) override {
    if (is_down) {
      return fail(ErrorKind::unavailable, "down");
    }
    log.emplace_back(how == Deletion::forced ? "force" : "delete");
    if (how == Deletion::forced || !nodes_are_silent) {
      std::ranges::for_each(names, [&](const std::string& name) { pods.erase(name); });
    }
    return {};
  }

  std::string last_warning(const std::string& /*pod*/) override { return "FailedMount: no such secret"; }

  std::future<Result<>> install_agent(const std::string& /*pod*/) override {
    log.emplace_back("install");
    std::promise<Result<>> done;
    done.set_value(installation);
    return done.get_future();
  }

  void connect(const std::string& /*pod*/, const std::string& job) override {
    log.push_back("connect " + job);
  }
  void disconnect(const std::string& /*job*/) override {}
};

struct PodScene {
  FakePods api;
  FakeClock clock;
  PodTracker tracker{{}, api, clock};
  int count = 0;

  Submission try_submit() {
    return tracker.submit({.job = "job-" + std::to_string(++count), .title = "s", .shape = {"engine:12", 1}});
  }
  std::string submit() { return try_submit().value(); }

  // Returns the status of the latest job.
  JobStatus after(double seconds, int listings = 1) {
    clock.sleep(Seconds(seconds));
    for (int i = 1; i < listings; ++i) {
      tracker.refresh().value();
    }
    return tracker.refresh().value().back();
  }

  std::string start() {
    std::string name = submit();
    api.pods[name] = {.name = name, .node = "n1", .phase = PodPhase::running};
    after(0);
    return name;
  }

  std::string calls() const { return join(api.log, ", "); }
};

TEST_CASE("a pod gets its agent once, is connected when it runs, and is deleted when it has ended") {
  PodScene scene;
  PodState& pod = scene.api.pods[scene.submit()];
  CHECK(scene.tracker.quiet_time_of_starting_pod() == Seconds(0));
  pod.phase = PodPhase::loading;
  CHECK(scene.after(1, 4).state == JobState::pending);
  pod.phase = PodPhase::running;
  CHECK(scene.after(1, 2).state == JobState::running);
  CHECK_FALSE(scene.tracker.quiet_time_of_starting_pod());
  pod = {.name = pod.name, .phase = PodPhase::ended, .end_cause = EndCause::out_of_memory};
  CHECK(scene.after(1, 3).end_cause == EndCause::out_of_memory);
  CHECK(scene.calls() == "create with engine:12, install, connect job-1, delete");
}

TEST_CASE("an image without a shell gets the default loader, in this pod and in later ones") {
  PodScene scene;
  const std::string name = scene.submit();
  const PodState without_shell{.name = name, .phase = PodPhase::ended, .loader_lacks_shell = true};
  scene.api.pods[name] = without_shell;
  CHECK(scene.after(1, 3).state == JobState::pending);
  scene.submit();
  CHECK(scene.calls() == "create with engine:12, delete, create with busybox:1.37, create with busybox:1.37");
  scene.api.pods[name] = without_shell;
  CHECK(scene.tracker.refresh()->front().end_cause == EndCause::cannot_start);
}

TEST_CASE("a pod waits for a full quota, and starts when there is room") {
  PodScene scene;
  scene.api.refusal = {ErrorKind::conflict, "exceeded quota"};
  scene.submit();
  scene.submit();
  CHECK(scene.after(599).pending_reason == "exceeded quota");
  CHECK(scene.api.log.size() == 3);
  scene.api.refusal.reset();
  CHECK(scene.after(0.5).pending_reason.empty());
  CHECK(scene.api.pods.size() == 2);
}

TEST_CASE("a wait for room counts only while no pod of the run could give some back") {
  PodScene scene;
  const std::string running = scene.start();
  scene.api.refusal = {ErrorKind::conflict, "exceeded quota"};
  scene.submit();
  CHECK(scene.after(5000).state == JobState::pending);
  scene.api.pods.erase(running);
  CHECK(scene.after(599).state == JobState::pending);
  const JobStatus status = scene.after(1);
  CHECK(status.end_cause == EndCause::cannot_start);
  CHECK(status.state_text == "exceeded quota; kubernetes.pending_s allows 10m 00s");
}

TEST_CASE("a pod that no node matches is given up although others run") {
  PodScene scene;
  scene.start();
  PodState& pod = scene.api.pods[scene.submit()];
  pod.obstacle = PodObstacle::passing;
  pod.reason = "Unschedulable";
  CHECK(scene.after(600).end_cause == EndCause::cannot_start);
  CHECK(scene.api.pods.size() == 1);
}

TEST_CASE("a pod that finds no node of its GPU's products names them, and the setting that replaces them") {
  PodScene scene;
  const PodShape shape{.image = "engine:12", .gpus = 1, .gpu_products = {"NVIDIA-H20", "NVIDIA-H20-3e"}};
  PodState& pod = scene.api.pods[scene.tracker.submit({.job = "job-1", .shape = shape}).value()];
  pod.obstacle = PodObstacle::passing;
  pod.reason = "2 node(s) didn't match Pod's node affinity/selector.";
  CHECK(scene.after(1).pending_reason ==
        pod.reason +
            " The pod asks for a node whose nvidia.com/gpu.product is NVIDIA-H20 or NVIDIA-H20-3e; "
            "kubernetes.node_selectors can name other labels");
}

TEST_CASE("a pod has its time again once it has a node, and then ends with its last warning") {
  PodScene scene;
  scene.api.pods[scene.submit()].node = "n1";
  scene.after(500);
  CHECK(scene.after(599).state == JobState::pending);
  CHECK(scene.after(1).state_text == "FailedMount: no such secret; kubernetes.pending_s allows 10m 00s");
}

TEST_CASE("an image that does not exist ends its pod within seconds, with the error of the pull") {
  PodScene scene;
  const std::string name = scene.submit();
  scene.api.pods[name] = {
      .name = name, .obstacle = PodObstacle::lasting, .reason = "ErrImagePull: not found"};
  scene.after(1);
  scene.api.pods[name] = {.name = name, .obstacle = PodObstacle::passing, .reason = "ImagePullBackOff"};
  CHECK(scene.after(19).state == JobState::pending);
  CHECK(scene.after(1).state_text == "ErrImagePull: not found");
}

TEST_CASE("a refusal is final, and an outage is not") {
  PodScene scene;
  scene.api.refusal = {ErrorKind::invalid_input, "Forbidden"};
  CHECK(scene.try_submit().error().is_final);
  scene.api.refusal = {ErrorKind::unavailable, "down"};
  CHECK_FALSE(scene.try_submit().error().is_final);
}

TEST_CASE("the agent is sent three times, unless there is none for the node") {
  PodScene scene;
  scene.api.installation = fail(ErrorKind::unavailable, "broken");
  scene.api.pods[scene.submit()].phase = PodPhase::loading;
  CHECK(scene.after(1, 9).end_cause == EndCause::exited);
  CHECK(std::ranges::count(scene.api.log, "install") == 3);
  scene.api.installation = fail(ErrorKind::invalid_input, "no agent for aarch64");
  scene.api.pods[scene.submit()].phase = PodPhase::loading;
  CHECK(scene.after(1, 2).end_cause == EndCause::cannot_start);
}

TEST_CASE("a pod is deleted by force only if its node is lost, or does not confirm the deletion") {
  PodScene scene;
  scene.api.nodes_are_silent = true;
  const std::string lost = scene.start();
  scene.api.pods[lost] = {.name = lost, .phase = PodPhase::ended, .node_is_lost = true};
  scene.after(1);
  scene.start();
  const Seconds before = scene.clock.now();
  CHECK(scene.tracker.remove_all([] { return false; }));
  CHECK(scene.clock.now() - before > Seconds(20));
  CHECK(scene.calls() ==
        "create with engine:12, connect job-1, force, create with engine:12, connect job-2, delete, force");
}

TEST_CASE("a job whose pod could not be deleted is still running") {
  PodScene scene;
  const std::string name = scene.start();
  scene.api.is_down = true;
  CHECK_FALSE(scene.tracker.cancel({name}));
  scene.api.is_down = false;
  CHECK(scene.after(1).state == JobState::running);
  scene.api.is_down = true;
  CHECK_FALSE(scene.tracker.remove_all([] { return false; }));
}

TEST_CASE("the pods of a run's earlier controller are deleted") {
  PodScene scene;
  scene.api.pods["old"] = {.name = "old", .phase = PodPhase::running};
  CHECK(scene.tracker.refresh()->empty());
  CHECK(scene.api.pods.empty());
}

}  // namespace
}  // namespace proctor::testing
