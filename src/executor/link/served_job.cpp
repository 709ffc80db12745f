#include "executor/link/served_job.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <utility>

#include "base/files.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/cluster/journal_spool.hpp"

namespace proctor {

std::string attempt_key(const AttemptId& id) {
  return fmt::format("{}.{}.{}.{}", id.test.stage, id.test.test, id.part, id.number);
}

ServedJob::ServedJob(Connection& connection, const FileTree& run_folder, std::string name)
    : m_connection(connection),
      m_run_folder(run_folder),
      m_name(std::move(name)),
      m_folder(run_folder.root() + "/" + m_name),
      m_journal(journal_path()) {}

std::string ServedJob::journal_path() const {
  return m_folder + k_journal_file;
}

void ServedJob::expect(const Frame& frame) {
  m_expected.emplace(frame.text(1), std::make_shared<Expected>(Expected{frame.text(1), frame.text(2),
                                                                        frame.text(4), frame.number(3)}));
}

Result<> ServedJob::follow(size_t lines_sent) {
  return make_job_folder(m_folder).map([&] {
    const auto orders = LineReader(m_folder + k_requests_file).read();
    for (const std::string& line : orders) {
      m_order_bytes += line.size() + 1;
    }
    m_lines_to_skip = lines_sent;
    m_is_followed = true;
    m_connection.send({FrameKind::following, {m_name, std::to_string(orders.size())}});
  });
}

// The order is written at its own offset. So a line that a broken connection left unfinished is completed,
// and one that both an old and a new connection deliver is there only once. Closing the file hands it to NFS.
Result<> ServedJob::append_order(const std::string& line) {
  const std::string path = m_folder + k_requests_file;
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || ::lseek(file.get(), static_cast<off_t>(m_order_bytes), SEEK_SET) < 0 ||
      !write_all(file.get(), line + "\n") || ::close(::dup(file.get())) != 0) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", path, system_error_text()));
  }
  m_order_bytes += line.size() + 1;
  m_journal.reset_backoff();
  return {};
}

void ServedJob::queue_log(const std::shared_ptr<Expected>& attempt) {
  constexpr size_t k_chunk_bytes = size_t{60} << 10U;
  m_connection.queue(m_name, [this, attempt] {
    const std::string path = m_run_folder.root() + "/" + attempt->log;
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    std::string bytes(file ? k_chunk_bytes : 0, '\0');
    const ssize_t count = ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(attempt->sent));
    if (count <= 0) {
      return false;
    }
    bytes.resize(static_cast<size_t>(count));
    m_connection.send({FrameKind::log, {m_name, attempt->key, std::to_string(attempt->sent), bytes}});
    attempt->sent += bytes.size();
    return bytes.size() == k_chunk_bytes;
  });
}

void ServedJob::queue_files(const TestDone& done) {
  const auto expected = m_expected.extract(attempt_key(done.attempt_id));
  if (!expected) {
    return;
  }
  const Expected& attempt = *expected.mapped();
  queue_log(expected.mapped());
  const auto report = [this](const Error& error) {
    if (error.kind != ErrorKind::not_found) {
      m_connection.send({FrameKind::unsent, {m_name, error.message}});
    }
  };
  const FileSender sender{m_connection, m_run_folder, m_name, k_run_area, report};
  m_run_folder
      .list(artifact_folder(attempt.log),
            [&](const std::string& path, const FileStamp& stamp) {
              if (S_ISREG(stamp.mode)) {
                sender.queue(path);
              }
            })
      .map_error(report);
  if (!attempt.session.empty() && done.worker_ended) {
    m_run_folder
        .list(attempt.session,
              [&](const std::string& path, const FileStamp& stamp) {
                if (S_ISREG(stamp.mode) && stamp.size > 0 &&
                    std::exchange(m_sent_session_files[path], stamp) != stamp) {
                  sender.queue(path);
                }
              })
        .map_error(report);
  }
}

void ServedJob::send_journal(bool at_once, const std::function<void()>& before_result) {
  if (!m_is_followed || m_has_ended) {
    return;
  }
  for (std::string& line : at_once ? m_journal.read() : m_journal.read_with_backoff()) {
    if (m_lines_to_skip > 0) {
      --m_lines_to_skip;
      continue;
    }
    const auto reply = decode_reply(line).value_or(TestOutput{});
    if (const auto* done = std::get_if<TestDone>(&reply)) {
      before_result();
      queue_files(*done);
    }
    m_has_ended = m_has_ended || std::holds_alternative<JobEnded>(reply);
    m_connection.queue(m_name, Frame{FrameKind::journal, {m_name, std::move(line)}});
  }
}

void ServedJob::send_logs() {
  if (m_connection.is_idle(m_name)) {
    for (const auto& [key, attempt] : m_expected) {
      queue_log(attempt);
    }
  }
}

void ServedJob::flush(const std::string& number) {
  constexpr size_t k_output_bytes = 300;
  for (const auto& [key, attempt] : m_expected) {
    queue_log(attempt);
  }
  const std::string output = read_file_tail(m_folder + "/" + k_job_output_file, k_output_bytes).value_or("");
  m_connection.queue(m_name, Frame{FrameKind::flushed, {m_name, number, output}});
}

}  // namespace proctor
