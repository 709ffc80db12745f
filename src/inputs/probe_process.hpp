#pragma once

#include <optional>
#include <string>

#include "process/process.hpp"

namespace proctor {

// A program whose output is collected without blocking. It is ended with its group when the object goes.
class ProbeProcess {
 public:
  ProbeProcess(const Result<Command>& command, Seconds timeout);
  ProbeProcess(const ProbeProcess&) = delete;
  ProbeProcess& operator=(const ProbeProcess&) = delete;
  ~ProbeProcess() { stop(); }

  // Returns the standard output once the program has succeeded, and nothing while it runs. An error's message
  // continues a sentence whose subject is the program.
  const std::optional<Result<std::string>>& outcome(Seconds patience);

 private:
  void read_output();
  void stop();

  Seconds m_timeout;
  Seconds m_deadline;
  pid_t m_pid = 0;
  Descriptor m_out;
  Descriptor m_err;
  Captured m_captured;
  std::optional<Result<std::string>> m_outcome;
};

}  // namespace proctor
