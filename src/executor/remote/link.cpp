#include "executor/remote/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "executor/link/host_folders.hpp"
#include "executor/remote/link_process.hpp"
#include "process/interrupts.hpp"

namespace proctor {
namespace {

// A request to a login host waits this long for a broken connection to be made again.
constexpr Seconds k_time_to_reconnect{20};

FileTree workspace_tree(const LinkSettings& settings) {
  std::vector<std::string> excluded;
  for (const std::string& path : settings.run.excluded) {
    if (is_within(path, settings.workspace) && !is_within(settings.run.root, path)) {
      excluded.push_back(settings.in_workspace(path));
    }
  }
  return FileTree(settings.workspace, std::move(excluded));
}

// A stopped node leaves a connection open, so silence counts as a break.
Seconds longest_silence(const LinkSettings& settings) {
  constexpr Seconds k_most{30};
  return settings.is_login_host() ? k_most
                                  : std::clamp(settings.lease / 2, 4 * Connection::k_heartbeat, k_most);
}

}  // namespace

Link::Link(LinkSettings settings)
    : m_settings(std::move(settings)),
      m_workspace(workspace_tree(m_settings)),
      m_thread([this] { serve(); }) {}

Link::~Link() {
  stop();
  m_thread.join();
}

void Link::stop() {
  m_is_stopping = true;
  m_stop.signal();
  m_wakeup->signal();
}

std::shared_ptr<Link::Request> Link::add(Request::Kind kind, const std::shared_ptr<JobMirror>& job) {
  if (job) {
    job->wake_on_orders(m_wakeup);
  }
  const std::scoped_lock lock(m_mutex);
  m_new_requests.push_back(std::make_shared<Request>(Request{kind, job}));
  m_wakeup->signal();
  return m_new_requests.back();
}

void Link::answer(Request& request, const Result<RemotePaths>& result) {
  const std::scoped_lock lock(m_mutex);
  request.answer = request.answer.value_or(result);
  m_answered.notify_all();
}

// After an interrupt, a host that still answers gets a moment to bring the last results.
Result<RemotePaths> Link::await(const std::shared_ptr<Request>& request) {
  constexpr Seconds k_patience_once_interrupted{3};
  constexpr Seconds k_longest_release{30};
  const Seconds start = steady_now();
  const auto is_unwanted = [&] {
    const Seconds waited = steady_now() - start;
    return m_has_stopped || (request->job && request->job->is_dismissed()) ||
           (interrupt_count() > 0 &&
            (request->kind == Request::Kind::prepare || waited > k_patience_once_interrupted)) ||
           (request->kind == Request::Kind::release && waited > k_longest_release);
  };
  std::unique_lock lock(m_mutex);
  while (!m_answered.wait_for(lock, std::chrono::milliseconds(50),
                              [&] { return request->answer.has_value(); })) {
    if (is_unwanted()) {
      request->answer = fail(ErrorKind::unavailable, "Proctor has stopped waiting for the host");
    }
  }
  return *request->answer;
}

void Link::start_job(const std::shared_ptr<JobMirror>& job) {
  add(Request::Kind::start, job);
}

void Link::resume_job(const std::shared_ptr<JobMirror>& job) {
  add(Request::Kind::resume, job);
}

Result<RemotePaths> Link::prepare(const std::shared_ptr<JobMirror>& job) {
  return await(add(Request::Kind::prepare, job));
}

Result<> Link::catch_up() {
  return await(add(Request::Kind::catch_up, nullptr)).map([](const RemotePaths&) {});
}

void Link::sweep() {
  (void)await(add(Request::Kind::sweep, nullptr));  // the changes that were reported earlier still count
}

void Link::release() {
  (void)await(add(Request::Kind::release, nullptr));  // a later run deletes what is left
}

void Link::take_requests() {
  using Kind = Request::Kind;
  m_wakeup->clear();
  const std::scoped_lock lock(m_mutex);
  for (const auto& request : std::exchange(m_new_requests, {})) {
    if (request->kind == Kind::start || request->kind == Kind::prepare) {
      request->number = ++m_work.wanted_upload;
    } else if (request->kind == Kind::catch_up) {
      request->number = ++m_work.wanted_flush;
    }
    if (request->job) {
      m_work.jobs[request->job->name()] = {request->job, request->number};
    }
    if (request->kind != Kind::start && request->kind != Kind::resume) {
      m_awaited.push_back(request);
    }
  }
  // A job whose preparation has failed is never submitted.
  std::erase_if(m_awaited, [&](const auto& request) {
    if (request->job && request->answer && !*request->answer) {
      m_work.jobs.erase(request->job->name());
    }
    return request->answer.has_value();
  });
  std::erase_if(m_work.jobs, [](const auto& job) { return job.second.mirror->is_complete(); });
  if (m_work.jobs.empty()) {
    std::erase_if(m_awaited, [](const auto& request) {
      return request->kind == Kind::catch_up && request->answer.emplace(RemotePaths{});
    });
    m_answered.notify_all();
  }
  const auto is_awaited = [&](Kind kind) {
    return std::ranges::any_of(m_awaited, [&](const auto& request) { return request->kind == kind; });
  };
  m_work.wants_sweep = is_awaited(Kind::sweep);
  m_work.wants_release = is_awaited(Kind::release);
  if (m_settings.is_login_host() && !is_awaited(Kind::prepare)) {
    m_work.wanted_upload = m_work.complete_upload = std::max(m_work.wanted_upload, m_work.complete_upload);
  }
}

void Link::answer_requests(const LinkSession& session) {
  for (const auto& request : m_awaited) {
    const bool is_done = request->kind == Request::Kind::release    ? session.is_released()
                         : request->kind == Request::Kind::sweep    ? session.is_swept()
                         : request->kind == Request::Kind::catch_up ? session.has_flushed(request->number)
                         : request->job ? session.is_followed(request->job->name())
                                        : m_work.complete_upload >= request->number;
    if (is_done && session.paths()) {
      answer(*request, *session.paths());
    }
  }
}

// Returns without an error if the connection is no longer needed.
Result<> Link::converse() {
  if (m_program.empty()) {
    const auto installed =
        m_settings.is_login_host()
            ? install_cached_agent(m_settings.shell, m_settings.base + "/" + k_agents_folder,
                                   m_settings.run.agents, m_stop.fd())
            : m_settings.paths.program;
    if (!installed) {
      return fail(installed.error());
    }
    m_program = *installed;
  }
  const std::string program = std::exchange(m_program, "");  // it is installed again unless it answers
  const auto started = LinkProcess::start(remote_command(m_settings.shell, {program, k_link_argument}));
  if (!started) {
    return fail(started.error());
  }
  LinkProcess& process = **started;
  Connection& connection = process.connection();
  LinkSession session(m_settings, m_work, m_workspace, connection);
  while (true) {
    take_requests();
    if (auto advanced = session.advance(); !advanced) {
      return advanced;
    }
    answer_requests(session);
    if (m_is_stopping || session.is_released() || (!m_settings.is_login_host() && m_work.jobs.empty())) {
      return {};
    }
    connection.write();
    process.wait(m_wakeup->fd());
    const auto frames = connection.read();
    if (!frames) {
      return fail(ErrorKind::unavailable, process.explain_end());
    }
    if (connection.silence() > longest_silence(m_settings)) {
      return fail(ErrorKind::unavailable, fmt::format("nothing has arrived through {} for {}", process.name(),
                                                      format_duration(longest_silence(m_settings))));
    }
    for (const Frame& frame : *frames) {
      if (auto handled = session.handle(frame); !handled) {
        return handled;
      }
    }
    if (session.paths()) {
      m_program = program;
      // A host of its own counts the lease from the last word. A login host gets its time from the break on.
      m_last_heard = steady_now() - (m_settings.is_login_host() ? Seconds(0) : connection.silence());
    }
  }
}

void Link::note_break(const Error& error) {
  const bool may_pass =
      error.kind == ErrorKind::unavailable && m_last_heard &&
      steady_now() - *m_last_heard < (m_settings.is_login_host() ? k_time_to_reconnect : m_settings.lease);
  if (m_settings.is_login_host()) {
    for (size_t i = 0; !may_pass && i < m_awaited.size(); ++i) {
      answer(*m_awaited[i], fail(error));
    }
    return;
  }
  // A job that has been dismissed takes its host with it when it ends.
  std::erase_if(m_work.jobs, [&](const auto& entry) {
    JobMirror& job = *entry.second.mirror;
    if (!may_pass && !job.is_dismissed()) {
      job.set_failure(error.message);
    }
    return !may_pass || job.is_dismissed();
  });
}

void Link::pause(Seconds duration) const {
  pollfd stop{m_stop.fd(), POLLIN, 0};
  ::poll(&stop, 1, poll_timeout(duration));
}

void Link::serve() {
  constexpr Seconds k_shortest_pause{0.05};
  constexpr Seconds k_longest_pause{5};
  sigset_t signals;
  sigfillset(&signals);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  if (!m_settings.is_login_host()) {
    m_last_heard = steady_now();  // the host has been seen to start
  }
  Seconds next_pause = k_shortest_pause;
  for (take_requests(); !m_is_stopping; take_requests()) {
    if (m_work.jobs.empty() && m_awaited.empty()) {
      if (!m_settings.is_login_host() && m_work.wanted_upload > 0) {
        break;
      }
      pollfd wakeup{m_wakeup->fd(), POLLIN, 0};
      ::poll(&wakeup, 1, m_is_stopping ? 0 : -1);
      continue;
    }
    const auto heard_before = m_last_heard;
    if (const auto ended = converse(); !ended && !m_is_stopping) {
      note_break(ended.error());
      const bool was_working = m_last_heard != heard_before && ended.error().kind == ErrorKind::unavailable;
      next_pause = was_working ? k_shortest_pause : std::min(2 * next_pause, k_longest_pause);
      pause(next_pause);
    }
  }
  m_has_stopped = true;
}

}  // namespace proctor
