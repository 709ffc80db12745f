#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/protocol.hpp"
#include "executor/link/file_transfer.hpp"
#include "process/line_file.hpp"

namespace proctor {

// How frames name an attempt.
std::string attempt_key(const AttemptId& id);

// The host's side of one job. It appends the controller's orders, and sends the journal. The log, the
// artifacts and the coverage data of an attempt go ahead of the line that reports its end.
class ServedJob {
 public:
  ServedJob(Connection& connection, const FileTree& run_folder, std::string name);

  void expect(const Frame& frame);
  // Makes the job's folder, and answers with the number of orders that it holds.
  Result<> follow(size_t lines_sent);
  bool is_followed() const { return m_is_followed; }
  std::string journal_path() const;
  Result<> append_order(const std::string& line);

  // Unless `at_once` is set, a journal that has long been quiet may be passed over. `before_result` is called
  // ahead of each line that ends an attempt.
  void send_journal(bool at_once, const std::function<void()>& before_result);
  // Sends what the running attempts have added to their logs.
  void send_logs();
  // Answers once all that has been queued for the job has been sent.
  void flush(const std::string& number);

 private:
  struct Expected {
    std::string key;
    std::string log;  // this path and the next start at the run's folder
    std::string session;
    size_t sent = 0;
  };

  void queue_log(const std::shared_ptr<Expected>& attempt);
  void queue_files(const TestDone& done);

  Connection& m_connection;
  const FileTree& m_run_folder;
  std::string m_name;
  std::string m_folder;
  LineReader m_journal;
  size_t m_lines_to_skip = 0;
  size_t m_order_bytes = 0;
  bool m_is_followed = false;
  bool m_has_ended = false;
  std::map<std::string, std::shared_ptr<Expected>> m_expected;
  FileListing m_sent_session_files;
};

}  // namespace proctor
