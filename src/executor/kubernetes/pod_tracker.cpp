#include "executor/kubernetes/pod_tracker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "executor/kubernetes/gpu_products.hpp"

namespace proctor {
namespace {

// A registry may lag behind a push, and a secret behind its pod, so even a lasting obstacle gets some time.
constexpr Seconds k_longest_lasting_obstacle{20};
// A node that has not confirmed a deletion by then is taken to be lost.
constexpr Seconds k_longest_deletion{20};
constexpr int k_most_installations = 3;

bool has_ended(const JobStatus& status) {
  return status.state == JobState::ended;
}

// Kubernetes says only that no node matches, and the user has not written what the pod asks for.
std::string with_wanted_products(const std::string& reason, const PodShape& shape) {
  if (shape.gpu_products.empty() || !contains(reason, "node affinity")) {
    return reason;
  }
  return fmt::format(
      "{} The pod asks for a node whose {} is {}; kubernetes.node_selectors can name other labels", reason,
      k_gpu_product_label, join(shape.gpu_products, " or "));
}

}  // namespace

std::string PodTracker::loader_image_for(const PodShape& shape) const {
  if (!m_config.loader_image.empty()) {
    return m_config.loader_image;
  }
  return m_images_without_shell.contains(shape.image) ? k_default_loader_image : shape.image;
}

Result<> PodTracker::create(Pod& pod) {
  pod.loader_image = loader_image_for(pod.request.shape);
  auto created = pod_manifest(m_config, pod.request, pod.loader_image).and_then([&](const std::string& text) {
    return m_api.create(text);
  });
  // If no answer came, the pod may exist all the same.
  m_may_have_pods = m_may_have_pods || created || created.error().kind == ErrorKind::unavailable;
  if (created) {
    pod.exists = true;
    pod.last_advance = m_clock.now();
    note_obstacle(pod, PodObstacle::none, "");
  } else if (created.error().kind == ErrorKind::conflict) {
    note_obstacle(pod, PodObstacle::shortage, created.error().message);
    return {};
  }
  return created;
}

Submission PodTracker::submit(PodRequest request) {
  Pod pod{.status = {.id = pod_name(request), .name = request.job}, .waiting_since = m_clock.now()};
  pod.request = std::move(request);
  if (const auto created = create(pod); !created) {
    SubmitError error(created.error());
    error.is_final = error.kind == ErrorKind::invalid_input;
    return tl::unexpected(error);
  }
  return m_pods.emplace_back(std::move(pod)).status.id;
}

// Each try is a call of kubectl, so a pod is not tried while an earlier one with as many GPUs finds no room.
void PodTracker::create_waiting_pods(const std::map<std::string, PodState>& listed) {
  std::set<int> without_room;
  for (Pod& pod : m_pods) {
    if (pod.exists || has_ended(pod.status) || listed.contains(pod.status.id) ||
        without_room.contains(pod.request.shape.gpus)) {
      continue;
    }
    if (const auto created = create(pod); !created) {
      end(pod, created.error().kind == ErrorKind::invalid_input ? EndCause::cannot_start : EndCause::other,
          created.error().message);
    } else if (!pod.exists) {
      without_room.insert(pod.request.shape.gpus);
    }
  }
}

void PodTracker::end(Pod& pod, EndCause cause, std::string reason) {
  pod.status.state = JobState::ended;
  pod.status.end_cause = cause;
  pod.status.state_text = std::move(reason);
  pod.status.pending_reason.clear();
  m_api.disconnect(pod.request.job);
}

// While a pull fails, Kubernetes alternates between the error and a note that it is backing off, which may
// say less. The error is kept.
void PodTracker::note_obstacle(Pod& pod, PodObstacle obstacle, const std::string& reason) {
  if (reason.starts_with("ImagePullBackOff") && pod.status.pending_reason.starts_with("ErrImagePull")) {
    return;
  }
  pod.obstacle = obstacle;
  pod.status.pending_reason = reason;
  pod.stuck_since = obstacle == PodObstacle::lasting ? std::optional(pod.stuck_since.value_or(m_clock.now()))
                                                     : std::nullopt;
}

// The loader exits as soon as it has the agent, which may cut off the command that has brought it. So a
// failure counts only if the loader is still waiting afterwards.
void PodTracker::load(Pod& pod) {
  if (pod.installation.valid()) {
    if (pod.installation.wait_for(Seconds(0)) != std::future_status::ready) {
      return;
    }
    const auto installed = pod.installation.get();
    pod.has_agent = installed.has_value();
    pod.last_advance = m_clock.now();
    if (!installed && installed.error().kind == ErrorKind::invalid_input) {
      end(pod, EndCause::cannot_start, installed.error().message);
    } else if (!installed && ++pod.failed_installations == k_most_installations) {
      end(pod, EndCause::exited, installed.error().message);
    }
  } else if (!pod.has_agent) {
    pod.installation = m_api.install_agent(pod.status.id);
  }
}

void PodTracker::follow_end(Pod& pod, const PodState& state) {
  if (!state.loader_lacks_shell) {
    end(pod, state.end_cause, state.reason);
  } else if (m_config.loader_image.empty() && pod.loader_image != k_default_loader_image) {
    m_images_without_shell.insert(pod.request.shape.image);
    pod.exists = false;
    pod.status.nodes.clear();
    pod.installation = {};
    pod.failed_installations = 0;
  } else {
    end(pod, EndCause::cannot_start,
        fmt::format(
            "the image {} lacks sh or the basic file commands; choose another kubernetes.loader_image",
            pod.loader_image));
  }
}

void PodTracker::follow(Pod& pod, const PodState& state) {
  if (std::exchange(pod.status.nodes, state.node) != state.node) {
    pod.waiting_since = pod.last_advance = m_clock.now();
  }
  const bool has_advanced = std::exchange(pod.phase, state.phase) != state.phase;
  if (has_advanced) {
    pod.last_advance = m_clock.now();
  }
  if (state.phase == PodPhase::ended) {
    follow_end(pod, state);
    return;
  }
  note_obstacle(pod, state.obstacle,
                state.obstacle == PodObstacle::passing ? with_wanted_products(state.reason, pod.request.shape)
                                                       : state.reason);
  if (state.phase == PodPhase::loading) {
    load(pod);
  } else if (state.phase == PodPhase::running && has_advanced) {
    pod.status.state = JobState::running;
    m_api.connect(pod.status.id, pod.request.job);
  }
}

void PodTracker::check_waiting_time(Pod& pod, bool run_holds_room) {
  const Seconds now = m_clock.now();
  if (pod.obstacle == PodObstacle::shortage && run_holds_room) {
    pod.waiting_since = now;
  }
  const bool is_stuck = pod.stuck_since && now - *pod.stuck_since >= k_longest_lasting_obstacle;
  if (!is_stuck && now - pod.waiting_since < m_config.pending) {
    return;
  }
  std::string reason = pod.status.pending_reason;
  if (reason.empty()) {
    reason = m_api.last_warning(pod.status.id);
  }
  if (reason.empty()) {
    reason = pod.status.nodes.empty() ? "it has got no node" : "its containers have not started";
  }
  end(pod, EndCause::cannot_start,
      is_stuck
          ? reason
          : fmt::format("{}; kubernetes.pending_s allows {}", reason, format_duration(m_config.pending)));
}

// The pods of a controller that died, and those whose creation was not answered, are unneeded too.
void PodTracker::delete_unneeded(const std::map<std::string, PodState>& listed) {
  std::set<std::string> needed;
  for (const Pod& pod : m_pods) {
    if (pod.exists && !has_ended(pod.status)) {
      needed.insert(pod.status.id);
    }
  }
  std::erase_if(m_deleted, [&](const auto& deleted) {
    return !listed.contains(deleted.first) || needed.contains(deleted.first);
  });
  std::map<Deletion, std::vector<std::string>> due;
  for (const auto& [name, state] : listed) {
    const auto deleted = m_deleted.find(name);
    if (state.node_is_lost ||
        (deleted != m_deleted.end() && m_clock.now() - deleted->second > k_longest_deletion)) {
      due[Deletion::forced].push_back(name);
    } else if (!needed.contains(name) && deleted == m_deleted.end()) {
      due[Deletion::confirmed].push_back(name);
    }
  }
  for (const auto& [how, names] : due) {
    if (m_api.remove(names, how)) {
      std::ranges::for_each(names, [&](const std::string& name) { m_deleted[name] = m_clock.now(); });
    }
  }
}

Result<std::vector<JobStatus>> PodTracker::refresh() {
  auto states = m_api.list();
  if (!states) {
    return fail(states.error());
  }
  m_may_have_pods = !states->empty();
  std::map<std::string, PodState> listed;
  for (const PodState& state : *states) {
    listed.emplace(state.name, state);
  }
  bool run_holds_room = false;
  for (Pod& pod : m_pods) {
    if (!pod.exists || has_ended(pod.status)) {
      continue;
    }
    if (const auto state = listed.find(pod.status.id); state != listed.end()) {
      follow(pod, state->second);
      run_holds_room = run_holds_room || !state->second.node.empty();
    } else {
      end(pod, EndCause::other, "it has been deleted");
    }
  }
  create_waiting_pods(listed);
  std::vector<JobStatus> statuses;
  for (Pod& pod : m_pods) {
    if (pod.status.state == JobState::pending) {
      check_waiting_time(pod, run_holds_room);
    }
    statuses.push_back(pod.status);
  }
  delete_unneeded(listed);
  return statuses;
}

// A job has not ended before Kubernetes has taken its deletion.
Result<> PodTracker::cancel(const std::vector<std::string>& ids) {
  return m_api.remove(ids, Deletion::confirmed).map([&] {
    const std::set<std::string> cancelled(ids.begin(), ids.end());
    for (Pod& pod : m_pods) {
      if (cancelled.contains(pod.status.id) && !has_ended(pod.status)) {
        end(pod, EndCause::other, "it was cancelled");
        m_deleted[pod.status.id] = m_clock.now();
      }
    }
  });
}

std::optional<Seconds> PodTracker::quiet_time_of_starting_pod() const {
  std::optional<Seconds> latest;
  for (const Pod& pod : m_pods) {
    if (pod.status.state == JobState::pending && pod.obstacle == PodObstacle::none) {
      latest = std::max(latest, std::optional(pod.last_advance));
    }
  }
  return latest ? std::optional(m_clock.now() - *latest) : std::nullopt;
}

bool PodTracker::remove_all(const std::function<bool()>& gives_up) {
  constexpr Seconds k_pause{0.3};
  for (Pod& pod : m_pods) {
    if (!has_ended(pod.status)) {
      end(pod, EndCause::other, "its run has ended");
    }
  }
  const Seconds deadline = m_clock.now() + k_longest_deletion * 1.5;
  while (m_may_have_pods && refresh() && m_may_have_pods && m_clock.now() < deadline && !gives_up()) {
    m_clock.sleep(k_pause);
  }
  return !m_may_have_pods;
}

}  // namespace proctor
