#include "executor/remote/job_mirror.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/files.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/link/served_job.hpp"
#include "process/line_file.hpp"

namespace proctor {

Wakeup::Wakeup() : m_event(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Wakeup::signal() const {
  ::eventfd_write(fd(), 1);
}

void Wakeup::clear() const {
  eventfd_t ignored = 0;
  ::eventfd_read(fd(), &ignored);
}

TestRequest* ordered_test(AgentRequest& request) {
  auto* next = std::get_if<NextTest>(&request);
  return next != nullptr && next->test ? &*next->test : std::get_if<TestRequest>(&request);
}

// A line that cannot be read keeps its place, because a link counts lines.
JobMirror::JobMirror(std::string name, Folders folders)
    : m_name(std::move(name)), m_folders(std::move(folders)) {
  const std::string folder = m_folders.spool + "/" + m_name;
  for (const std::string& line : LineReader(folder + k_requests_file).read()) {
    note_order(decode_request(line).value_or(EndJob{}));
  }
  for (const std::string& line : LineReader(folder + k_journal_file).read()) {
    note_reply(decode_reply(line).value_or(TestOutput{}));
  }
}

void JobMirror::wake_on_orders(const std::shared_ptr<Wakeup>& wakeup) {
  const std::scoped_lock lock(m_mutex);
  m_wakeup = wakeup;
}

void JobMirror::note_order(AgentRequest request) {
  const auto in_spool = [&](const std::string& path) {
    return is_within(path, m_folders.spool) ? path.substr(m_folders.spool.size() + 1) : "";
  };
  if (const TestRequest* test = ordered_test(request)) {
    m_open[attempt_key(test->attempt_id)] = {in_spool(test->log), in_spool(test->session_folder),
                                             *slot_of(request), test->closing};
  } else if (const auto* cancel = std::get_if<CancelTest>(&request)) {
    m_cancelled.insert(cancel->slot);
  }
  m_is_dismissed = m_is_dismissed || std::holds_alternative<EndJob>(request);
  m_orders.push_back(std::move(request));
}

Result<> JobMirror::add_order(const AgentRequest& request) {
  return append_to_file(m_folders.spool + "/" + m_name + k_requests_file, encode(request) + "\n").map([&] {
    const std::scoped_lock lock(m_mutex);
    note_order(request);
    if (const auto wakeup = m_wakeup.lock()) {
      wakeup->signal();
    }
  });
}

std::vector<AgentRequest> JobMirror::orders_from(size_t first) const {
  const std::scoped_lock lock(m_mutex);
  return {m_orders.begin() + static_cast<std::ptrdiff_t>(std::min(first, m_orders.size())), m_orders.end()};
}

size_t JobMirror::order_count() const {
  const std::scoped_lock lock(m_mutex);
  return m_orders.size();
}

bool JobMirror::is_dismissed() const {
  const std::scoped_lock lock(m_mutex);
  return m_is_dismissed;
}

bool JobMirror::is_cancelled(SlotNumber slot) const {
  const std::scoped_lock lock(m_mutex);
  return m_cancelled.contains(slot);
}

void JobMirror::note_reply(AgentReply reply) {
  if (const auto* done = std::get_if<TestDone>(&reply)) {
    m_open.erase(attempt_key(done->attempt_id));
  }
  m_is_complete = m_is_complete || std::holds_alternative<JobEnded>(reply);
  m_untaken.push_back(std::move(reply));
  ++m_reply_count;
}

void JobMirror::add_reply(AgentReply reply) {
  if (const auto kept = append_to_file(m_folders.spool + "/" + m_name + k_journal_file, encode(reply) + "\n");
      !kept) {
    set_failure(kept.error().message);
  }
  const std::scoped_lock lock(m_mutex);
  note_reply(std::move(reply));
}

std::vector<AgentReply> JobMirror::take_replies() {
  const std::scoped_lock lock(m_mutex);
  return std::exchange(m_untaken, {});
}

size_t JobMirror::reply_count() const {
  const std::scoped_lock lock(m_mutex);
  return m_reply_count;
}

bool JobMirror::is_complete() const {
  const std::scoped_lock lock(m_mutex);
  return m_is_complete;
}

std::map<std::string, JobMirror::OpenAttempt> JobMirror::open_attempts() const {
  const std::scoped_lock lock(m_mutex);
  return m_open;
}

std::optional<JobMirror::OpenAttempt> JobMirror::open_attempt(const std::string& key) const {
  const std::scoped_lock lock(m_mutex);
  const auto found = m_open.find(key);
  return found == m_open.end() ? std::nullopt : std::optional(found->second);
}

// While an attempt runs, the record names its log in the spool, so a link there leads to the growing file.
Result<> JobMirror::store_log(const std::string& key, size_t offset, std::string_view bytes) {
  const auto attempt = open_attempt(key);
  if (!attempt || offset != attempt->log_bytes || offset > k_max_file_bytes) {
    return {};
  }
  const std::string path = m_folders.logs + "/" + attempt->log;
  // A log is as private as its folder.
  const mode_t mode = stamp_of(m_folders.logs, Links::follow).value_or(FileStamp{}).mode & 0666U;
  const Descriptor file(
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (offset == 0 ? O_TRUNC : O_APPEND), mode));
  if (!file || !write_all(file.get(), bytes)) {
    return fail(ErrorKind::system, fmt::format("cannot write the log '{}': {}", path, system_error_text()));
  }
  if (offset == 0) {
    [[maybe_unused]] const int ignored =
        ::symlink(path.c_str(), (m_folders.spool + "/" + attempt->log).c_str());
  }
  const std::scoped_lock lock(m_mutex);
  m_open[key].log_bytes = offset + bytes.size();
  return {};
}

void JobMirror::set_failure(std::string reason) {
  const std::scoped_lock lock(m_mutex);
  m_failure = m_failure.value_or(std::move(reason));
}

std::optional<std::string> JobMirror::failure() const {
  const std::scoped_lock lock(m_mutex);
  return m_failure;
}

void JobMirror::set_output(std::string tail) {
  const std::scoped_lock lock(m_mutex);
  m_output = std::move(tail);
}

std::string JobMirror::output() const {
  const std::scoped_lock lock(m_mutex);
  return m_output;
}

}  // namespace proctor
