#include "agent/worker_observation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "observe/file_view.hpp"

namespace proctor {
namespace {

// Returns why the request's processes are not worth observing, or would not work if they were observed.
std::string obstacle_to_observing(const TestRequest& request) {
  if (!request.ranks.folder.empty() || !request.ranks.launcher.empty()) {
    return "its ranks may run on other nodes";
  }
  const Command first = request.command.sandbox.empty() ? request.command : Command{request.command.sandbox};
  const auto program = first.words.empty() ? std::nullopt : find_program(first);
  return program && system_files().gives_privileges(*program, ::geteuid())
             ? fmt::format("it is started through the privileged program {}", first.words.front())
             : "";
}

}  // namespace

bool WorkerObservation::begin_attempt(const TestRequest& request) {
  if (request.observed.empty() || request.role != RankRole::none || m_observer || !m_refusal.empty()) {
    return false;
  }
  m_refusal = obstacle_to_observing(request);
  if (!m_refusal.empty()) {
    return false;
  }
  auto started = Observer::start(request.observed);
  if (!started) {
    m_refusal = started.error().message;
    return false;
  }
  m_observer = std::move(*started);
  return true;
}

void WorkerObservation::run(const std::function<void()>& work) {
  m_observer ? m_observer->run(work) : work();
}

void WorkerObservation::run_unobserved(const std::function<void()>& work) {
  m_observer ? m_observer->run_unobserved(work) : work();
}

bool WorkerObservation::give_up_for_privileges() {
  if (!m_observer || !m_observer->has_withheld_privileges()) {
    return false;
  }
  m_refusal = std::exchange(m_observer, nullptr)->observation().doubt;
  return true;
}

void WorkerObservation::add_doubt(std::string doubt) {
  if (m_observer) {
    m_observer->add_doubt(std::move(doubt));
  }
}

void WorkerObservation::forget_examined(const std::string& absolute_path) {
  if (m_observer) {
    m_observer->forget_examined(absolute_path);
  }
}

void WorkerObservation::note_kept_process() {
  if (m_observer) {
    m_observer->add_doubt("one of its processes went on after it");
    m_of_kept_processes.push_back(m_observer);
  }
}

std::optional<ObservedAccess> WorkerObservation::finish(const SecretMask& mask) {
  if (!m_observer && m_refusal.empty()) {
    return std::nullopt;
  }
  ObservedAccess seen = m_observer ? m_observer->observation() : ObservedAccess{.doubt = m_refusal};
  m_observer.reset();
  m_refusal.clear();
  const auto holds_secret = [&](const std::vector<std::string>& paths) {
    return std::ranges::any_of(paths, [&](const std::string& path) { return mask.apply(path) != path; });
  };
  if (!mask.empty() && (holds_secret(seen.read) || holds_secret(seen.missing) || holds_secret(seen.written) ||
                        std::ranges::any_of(seen.names, holds_secret))) {
    return ObservedAccess{.doubt = "it looked at a path that holds a secret"};
  }
  seen.doubt = mask.apply(seen.doubt);
  return seen;
}

}  // namespace proctor
