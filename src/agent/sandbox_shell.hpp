#pragma once

#include <string>

#include "process/process.hpp"
#include "process/temporary_folder.hpp"

namespace proctor {

// A shell that waits beside a test, inside the test's own instance of its sandbox, in order to run the hang
// diagnostic there. Another instance, such as a new container, would not see the test's process. The shell
// is reached through named pipes, because a sandbox need not pass descriptors on.
class SandboxShell {
 public:
  // Changes `test` so that it also starts the shell. The sandbox must show `folder`.
  static Result<SandboxShell> add_to(Command& test, const std::string& folder);

  // Runs the command, with the id that the test's process has in the sandbox as PROCTOR_PID and in place of
  // {pid}. It may be called once. If the result has no status, the command may still be running.
  Result<Captured> run(Command command, Seconds timeout, int abort_fd);
  // Makes the shell end.
  void dismiss();

 private:
  TemporaryFolder m_folder;
  Descriptor m_input;
  Descriptor m_output;
};

}  // namespace proctor
