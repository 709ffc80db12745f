#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "executor/remote/link_session.hpp"

namespace proctor {

// Keeps a connection to one host for as long as there is work for it, on a thread of its own. When the
// connection breaks, it makes another. Any thread may call it.
class Link {
 public:
  explicit Link(LinkSettings settings);
  Link(const Link&) = delete;
  ~Link();

  // These two do not wait. The first sends the workspace ahead of the job's orders.
  void start_job(const std::shared_ptr<JobMirror>& job);
  void resume_job(const std::shared_ptr<JobMirror>& job);

  // These three are as in Remote. `job` may be null.
  Result<RemotePaths> prepare(const std::shared_ptr<JobMirror>& job);
  Result<> catch_up();
  void release();
  // Waits until the host has reported every change to its workspace, or cannot be reached. Call it only once.
  void sweep();

  // Does not wait.
  void stop();
  bool has_stopped() const { return m_has_stopped; }

 private:
  struct Request {
    enum class Kind { start, resume, prepare, catch_up, sweep, release };

    Kind kind = Kind::start;
    std::shared_ptr<JobMirror> job;
    size_t number = 0;  // of the upload or flush that it waits for
    std::optional<Result<RemotePaths>> answer;
  };

  std::shared_ptr<Request> add(Request::Kind kind, const std::shared_ptr<JobMirror>& job);
  Result<RemotePaths> await(const std::shared_ptr<Request>& request);
  void answer(Request& request, const Result<RemotePaths>& result);

  // The remaining functions run on the link's thread.
  void serve();
  void take_requests();
  void answer_requests(const LinkSession& session);
  Result<> converse();
  void note_break(const Error& error);
  void pause(Seconds duration) const;

  const LinkSettings m_settings;
  const std::shared_ptr<Wakeup> m_wakeup = std::make_shared<Wakeup>();
  const Wakeup m_stop;
  std::atomic<bool> m_is_stopping = false;
  std::atomic<bool> m_has_stopped = false;
  std::mutex m_mutex;  // for the next member, and the answers
  std::vector<std::shared_ptr<Request>> m_new_requests;
  std::condition_variable m_answered;

  // These belong to the link's thread.
  std::vector<std::shared_ptr<Request>> m_awaited;
  LinkWork m_work;
  WorkspaceCopy m_workspace;
  std::string m_program;
  std::optional<Seconds> m_last_heard;

  std::thread m_thread;
};

}  // namespace proctor
