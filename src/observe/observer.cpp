#include "observe/observer.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "base/files.hpp"
#include "observe/call_filter.hpp"
#include "observe/call_recorder.hpp"
#include "observe/mount_table.hpp"

namespace proctor {
namespace {

// Runs one piece of work at a time. It outlives each, because a process may ask to be killed when the thread
// that started it ends.
class WorkThread {
 public:
  WorkThread() = default;
  WorkThread(const WorkThread&) = delete;
  ~WorkThread() {
    hand_over({});
    m_thread.join();
  }

  void run(const std::function<void()>& work) {
    std::packaged_task<void()> task(work);
    auto done = task.get_future();
    hand_over(std::move(task));
    done.get();
  }

 private:
  void hand_over(std::packaged_task<void()> task) {
    const std::scoped_lock lock(m_mutex);
    m_next = std::move(task);
    m_has_next.notify_one();
  }

  std::packaged_task<void()> take() {
    std::unique_lock lock(m_mutex);
    m_has_next.wait(lock, [&] { return m_next.has_value(); });
    return *std::exchange(m_next, std::nullopt);
  }

  std::mutex m_mutex;
  std::condition_variable m_has_next;
  std::optional<std::packaged_task<void()>> m_next;  // an empty task ends the thread
  std::thread m_thread{[this] {
    for (auto task = take(); task.valid(); task = take()) {
      task();
    }
  }};
};

// Gives this thread a table of descriptors of its own, which holds only these two.
bool keep_only_descriptors(int one, int other) {
  const auto low = static_cast<unsigned>(std::min(one, other));
  const auto high = static_cast<unsigned>(std::max(one, other));
  if (::close_range(high + 1, ~0U, CLOSE_RANGE_UNSHARE) != 0) {
    return false;
  }
  for (unsigned fd = STDERR_FILENO + 1; fd < high; ++fd) {
    if (fd != low) {
      ::close_range(fd, fd, 0);
    }
  }
  return true;
}

// Returns a doubt, or an empty text.
std::string doubt_about_machine(const std::string& top) {
  const auto mounts = read_file("/proc/self/mountinfo");
  if (!mounts || system_files().link_text("/proc/self") != std::to_string(::getpid())) {
    return "/proc does not show the processes of Proctor's own namespace";
  }
  return doubt_about_mounts(*mounts, top);
}

// Unanswered calls fail, and a test could take that for a missing file. So no result may be reported any
// more.
[[noreturn]] void end_without_observer() {
  write_all(STDERR_FILENO, "proctor: the observer has failed: " + system_error_text() + "\n");
  std::_Exit(EXIT_FAILURE);
}

class SeccompObserver final : public Observer {
 public:
  explicit SeccompObserver(const std::string& top)
      : m_top(::open(top.c_str(), O_PATH | O_CLOEXEC)), m_recorder(top, m_log) {}
  ~SeccompObserver() override {
    if (m_answering.joinable()) {
      ::eventfd_write(m_stop.get(), 1);
      m_answering.join();
    }
  }

  // The listener stays with the answering thread alone. Otherwise a child that has yet to execute its program
  // would hold a copy, and would wait for ever if this program died.
  Result<> begin(const std::string& root) {
    const auto inside = m_recorder.locate(root);
    if (!inside || !m_stop) {
      return fail(ErrorKind::unavailable, "Proctor could not begin to observe '" + root + "'");
    }
    m_root = *inside;
    m_recorder.note_inherited_files();
    Result<InstalledFilter> filter;
    m_work.run([&] { filter = install_call_filter(); });
    if (!filter) {
      return fail(filter.error());
    }
    if (filter->has_no_new_privileges) {
      m_recorder.note_no_new_privileges();
    }
    std::promise<bool> promise;
    auto has_listener = promise.get_future();
    m_answering =
        std::thread([this, listener = filter->listener.get(), taken = std::move(promise)]() mutable {
          const bool is_kept = keep_only_descriptors(listener, m_stop.get());
          taken.set_value(is_kept);
          if (is_kept) {
            answer_calls(listener);
          }
        });
    if (!has_listener.get()) {
      return fail(ErrorKind::system, "the observer could not start");
    }
    return {};
  }

  // An interrupted call shows only as a gap between two answered ones.
  void run(const std::function<void()>& work) override {
    const auto make_empty_call = [] { (void)::access("", F_OK); };
    m_work.run([&] {
      make_empty_call();
      work();
      make_empty_call();
    });
  }

  void run_unobserved(const std::function<void()>& work) override { m_unobserved_work.run(work); }

  void add_doubt(std::string doubt) override {
    const std::scoped_lock lock(m_mutex);
    m_log.add_doubt(std::move(doubt));
  }

  // The lookup comes before the lock, because on the observed thread it needs answers.
  void forget_examined(const std::string& absolute_path) override {
    if (const auto inside = m_recorder.locate(absolute_path)) {
      const std::scoped_lock lock(m_mutex);
      m_log.forget_examined(*inside);
    }
  }

  ObservedAccess observation() const override {
    const std::scoped_lock lock(m_mutex);
    ObservedAccess seen = m_log.summary(m_root);
    seen.began = m_began;
    return seen;
  }

  size_t interrupted_calls() const override {
    const std::scoped_lock lock(m_mutex);
    return m_interrupted_calls;
  }

  bool has_withheld_privileges() const override {
    const std::scoped_lock lock(m_mutex);
    return m_recorder.has_withheld_privileges();
  }

 private:
  void answer_calls(int listener) {
    std::array<pollfd, 2> watched{{{listener, POLLIN}, {m_stop.get(), POLLIN}}};
    while (true) {
      const int ready = ::poll(watched.data(), watched.size(), -1);
      if (watched[1].revents != 0) {
        return;
      }
      // POLLERR means that a signal came while the kernel waited for the listener's lock.
      if (ready < 0 ? errno == EINTR : watched[0].revents == POLLERR) {
        continue;
      }
      if (ready < 0 || (watched[0].revents & POLLIN) == 0 || !answer_call(listener)) {
        end_without_observer();
      }
    }
  }

  // A call that is gone when it is received or answered was interrupted, and has done nothing.
  bool answer_call(int listener) {
    seccomp_notif call{};
    if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      return errno == ENOENT || errno == EINTR;
    }
    const std::scoped_lock lock(m_mutex);
    std::string doubt = m_recorder.record(static_cast<pid_t>(call.pid), call.data);
    seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    while (::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) != 0) {
      if (errno != EINTR) {
        return errno == ENOENT;
      }
    }
    m_log.add_doubt(std::move(doubt));
    // The kernel numbers the calls in a row.
    m_interrupted_calls += m_last_answered ? call.id - *m_last_answered - 1 : 0;
    // The process may have taken EINTR for a missing file, and the observer never learns which file that was.
    if (m_interrupted_calls > 0) {
      m_log.add_doubt("a signal interrupted one of its file calls");
    }
    m_last_answered = call.id;
    return true;
  }

  const WallTime m_began = wall_now();
  Descriptor m_top;  // some file systems keep a folder's inode number only while it is in use
  std::string m_root;
  mutable std::mutex m_mutex;  // guards the next four
  AccessLog m_log;
  CallRecorder m_recorder;
  std::optional<uint64_t> m_last_answered;
  size_t m_interrupted_calls = 0;
  Descriptor m_stop{::eventfd(0, EFD_CLOEXEC)};
  WorkThread m_work;
  WorkThread m_unobserved_work;
  std::thread m_answering;
};

}  // namespace

Result<std::unique_ptr<Observer>> Observer::start(const ObservedCheckout& checkout) {
  // With further arenas, malloc opens a file while it holds a lock that the answering thread may need.
  ::mallopt(M_ARENA_MAX, 1);
  try {
    const std::string top = std::filesystem::canonical(checkout.top).string();
    if (std::string doubt = doubt_about_machine(top); !doubt.empty()) {
      return fail(ErrorKind::unavailable, std::move(doubt));
    }
    auto observer = std::make_unique<SeccompObserver>(top);
    if (const auto begun = observer->begin(checkout.root); !begun) {
      return fail(begun.error());
    }
    return observer;
  } catch (const std::system_error& error) {
    return fail(ErrorKind::system, "the observer could not start: " + error.code().message());
  }
}

}  // namespace proctor
