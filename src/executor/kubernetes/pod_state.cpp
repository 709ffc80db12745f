#include "executor/kubernetes/pod_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "executor/kubernetes/pod_manifest.hpp"

namespace proctor {
namespace {

const Json& nothing() {
  static const Json none;
  return none;
}

// These three give an empty value for what is missing.

const Json& member(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found != json.end() ? *found : nothing();
}

std::string text_at(const Json& json, const char* key) {
  const Json& value = member(json, key);
  return value.is_string() ? value.get<std::string>() : "";
}

const Json& item_with(const Json& list, const char* key, const char* value) {
  const auto found =
      std::ranges::find_if(list, [&](const Json& item) { return text_at(item, key) == value; });
  return found != list.end() ? *found : nothing();
}

std::string reason_in(const Json& json) {
  constexpr size_t k_longest = 600;
  const std::string reason = text_at(json, "reason");
  const std::string message(trim(text_at(json, "message")));
  return abridged(printable_line(reason + (reason.empty() || message.empty() ? "" : ": ") + message),
                  k_longest);
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

class PodReader {
 public:
  explicit PodReader(const Json& pod)
      : m_metadata(member(pod, "metadata")),
        m_status(member(pod, "status")),
        m_loader(member(item_with(member(m_status, "initContainerStatuses"), "name", k_loader_container),
                        "state")),
        m_tests(member(item_with(member(m_status, "containerStatuses"), "name", k_tests_container), "state")),
        m_state{.name = text_at(m_metadata, "name"),
                .job = text_at(member(m_metadata, "labels"), k_job_label),
                .node = text_at(member(pod, "spec"), "nodeName")} {}

  PodState read() {
    m_state.created = text_at(m_metadata, "creationTimestamp");
    m_state.finished = std::max(text_at(member(m_loader, "terminated"), "finishedAt"),
                                text_at(member(m_tests, "terminated"), "finishedAt"));
    if (find_outside_end() || find_own_end()) {
      m_state.phase = PodPhase::ended;
    } else if (m_tests.contains("running")) {
      m_state.phase = PodPhase::running;
    } else if (m_loader.contains("running")) {
      m_state.phase = PodPhase::loading;
    } else {
      find_obstacle();
    }
    return m_state;
  }

 private:
  const Json& condition(const char* type) const {
    return item_with(member(m_status, "conditions"), "type", type);
  }

  bool end(EndCause cause, std::string reason) {
    m_state.end_cause = cause;
    m_state.reason = std::move(reason);
    return true;
  }

  // When a node falls silent, the control plane marks its pods as not ready, and changes nothing else. A
  // kubelet that does so gives a reason. This needs no right to read nodes.
  bool is_on_silent_node() const {
    const Json& ready = condition("Ready");
    return text_at(ready, "status") == "False" && text_at(ready, "reason").empty() &&
           text_at(condition("ContainersReady"), "status") == "True";
  }

  // These ends come first, because they also kill the containers.
  bool find_outside_end() {
    const Json& disruption = condition("DisruptionTarget");
    const std::string reason = text_at(m_status, "reason");
    if (is_on_silent_node() || reason == "NodeLost") {
      m_state.node_is_lost = true;
      return end(EndCause::node_failure, "NodeNotReady: the node has stopped answering");
    }
    if (reason == "DeadlineExceeded") {
      return end(EndCause::time_limit, reason);
    }
    // The condition is set ahead of a deletion that may not follow.
    const bool is_deleted = m_metadata.contains("deletionTimestamp");
    const bool has_failed = text_at(m_status, "phase") == "Failed";
    if (text_at(disruption, "status") == "True" && (is_deleted || has_failed)) {
      return end(EndCause::evicted, reason_in(disruption));
    }
    if (has_failed && !reason.empty()) {
      return end(reason == "Evicted"                    ? EndCause::evicted
                 : reason == "UnexpectedAdmissionError" ? EndCause::node_failure
                                                        : EndCause::other,
                 reason_in(m_status));
    }
    return is_deleted && !m_tests.contains("terminated") && end(EndCause::other, "someone has deleted it");
  }

  bool end_with_container(const Json& ended, std::string_view prefix) {
    const Json& code = member(ended, "exitCode");
    // Some runtimes also give this reason to a container that has survived the kill of one of its processes.
    if (text_at(ended, "reason") == "OOMKilled" && code != 0) {
      return end(EndCause::out_of_memory, "OOMKilled");
    }
    return end(EndCause::exited, fmt::format("{}exit {}, {}", prefix, dump(code), reason_in(ended)));
  }

  bool find_own_end() {
    if (m_tests.contains("terminated")) {
      return end_with_container(m_tests["terminated"], "");
    }
    for (const Json& container : member(m_status, "initContainerStatuses")) {
      const Json& ended = member(member(container, "state"), "terminated");
      const std::string name = text_at(container, "name");
      // A sidecar is an init container too, and is started again when it fails.
      if (ended.is_object() && member(ended, "exitCode") != 0 &&
          (name == k_loader_container || text_at(m_status, "phase") == "Failed")) {
        m_state.loader_lacks_shell =
            name == k_loader_container &&
            (member(ended, "exitCode") == k_loader_lacks_program ||
             has_any(text_at(ended, "message"), {"executable file not found", "executable file `sh` not"}));
        return end_with_container(ended, fmt::format("the container {}: ", name));
      }
    }
    const std::string phase = text_at(m_status, "phase");
    return (phase == "Failed" || phase == "Succeeded") && end(EndCause::other, phase);
  }

  void find_obstacle() {
    if (const Json& scheduled = condition("PodScheduled"); text_at(scheduled, "status") == "False") {
      // The rest says which pods could be pre-empted.
      const std::string reason = reason_in(scheduled);
      m_state.reason = trim(std::string_view(reason).substr(
          0, std::min(reason.find("no new claims to deallocate"), reason.find("preemption:"))));
      m_state.obstacle = has_any(m_state.reason, {"Insufficient", "Too many pods", "SchedulingGated"})
                             ? PodObstacle::shortage
                             : PodObstacle::passing;
      return;
    }
    for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
      for (const Json& container : member(m_status, list)) {
        note_waiting(member(member(container, "state"), "waiting"));
      }
    }
  }

  void note_waiting(const Json& waiting) {
    const std::string reason = text_at(waiting, "reason");
    if (reason.empty() || reason == "PodInitializing" || reason == "ContainerCreating" ||
        m_state.obstacle != PodObstacle::none) {
      return;
    }
    m_state.reason = reason_in(waiting);
    const bool is_lasting =
        has_any(reason, {"InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"}) ||
        has_any(lower(text_at(waiting, "message")),
                {"not found", "manifest unknown", "denied", "unauthorized", "no match for platform"});
    m_state.obstacle = is_lasting ? PodObstacle::lasting : PodObstacle::passing;
  }

  const Json& m_metadata;
  const Json& m_status;
  // The states of the two containers.
  const Json& m_loader;
  const Json& m_tests;
  PodState m_state;
};

}  // namespace

// An answer that is no list must not be taken for an empty one.
Result<std::vector<PodState>> parse_pods(std::string_view json) {
  const auto listing = parse_json(json);
  if (!listing || !member(*listing, "items").is_array()) {
    return fail(ErrorKind::unavailable, "kubectl did not print a list of pods");
  }
  std::vector<PodState> pods;
  for (const Json& pod : member(*listing, "items")) {
    pods.push_back(PodReader(pod).read());
  }
  return pods;
}

// A live controller deletes a pod within seconds of its end. A pod without a node has neither a lease nor a
// deadline, and would use its quota for ever. If its controller is alive after all, that creates another.
bool is_forgotten(const PodState& pod, WallTime now) {
  const auto is_older = [&](const std::string& time, std::chrono::hours age) {
    return !time.empty() && time < format_utc(now - age);
  };
  if (pod.job.empty()) {
    return false;
  }
  if (pod.phase == PodPhase::ended && !pod.finished.empty()) {
    return is_older(pod.finished, std::chrono::hours(1));
  }
  return (pod.phase == PodPhase::ended || pod.node.empty()) && is_older(pod.created, std::chrono::days(1));
}

}  // namespace proctor
