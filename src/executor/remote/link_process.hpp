#pragma once

#include <memory>
#include <string>

#include "executor/link/connection.hpp"
#include "process/process.hpp"

namespace proctor {

// The process, such as ssh, that carries one connection. Destroying the object kills it.
class LinkProcess {
 public:
  static Result<std::unique_ptr<LinkProcess>> start(const Command& command);
  LinkProcess(std::string name, pid_t pid, Descriptor errors, Connection connection);
  LinkProcess(const LinkProcess&) = delete;
  ~LinkProcess();

  const std::string& name() const { return m_name; }
  Connection& connection() { return m_connection; }
  // Waits until there is something to read or write, `wakeup_fd` is readable, or a heartbeat is due.
  void wait(int wakeup_fd);
  // Once the connection has ended, this says why, in the process's own words if it has any.
  std::string explain_end();

 private:
  void read_errors();

  std::string m_name;
  pid_t m_pid;
  Descriptor m_errors;
  std::string m_error_text;
  Connection m_connection;
};

}  // namespace proctor
