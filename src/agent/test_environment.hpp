#pragma once

#include <optional>
#include <string>

#include "agent/machine_claims.hpp"
#include "agent/protocol.hpp"
#include "process/temporary_folder.hpp"

namespace proctor {

// Gives each test process of an agent what keeps it apart from the others on its machine: a slot number, a
// port, a scratch folder and an output folder. A variable that the user has set is left as it is.
class TestEnvironment {
 public:
  // Returns the command with its variables, and with the placeholders of the runner filled in.
  Result<Command> prepare(Command command, const TestRequest& request);
  // Sets MASTER_PORT alone. All ranks of a multi-node test must get the same one.
  Result<> add_port(Environment& env);

  // Empty unless a process is running, and its output folder is Proctor's.
  const std::string& output_folder() const { return m_output.path(); }
  // False if that folder is known to be empty.
  bool may_have_output() { return !output_folder().empty() && !m_output.is_unused(); }
  // Call this when the process has ended. It returns the output folder, unless that is known to be empty.
  // `others_may_write` says that a process which knows the folder's name is still running.
  TemporaryFolder end_process(bool others_may_write);

 private:
  SlotClaim m_slot;
  PortClaim m_port;
  TemporaryFolder m_scratch;
  TemporaryFolder m_output;
  // Folders that an earlier process has left empty.
  TemporaryFolder m_spare_scratch;
  TemporaryFolder m_spare_output;
};

// Gives a command that no agent starts, such as a shell, the two folders, for as long as the result exists.
Result<TemporaryFolder> lend_folders(Command& command, const std::vector<std::string>& runner_variables);

// Fills in {scratch} and {output} from the command's variables, in the words and variables that came from the
// runner. The entry's own text and the stage's variables stay as they were written. The runner's PYTHONPATH
// goes in front of the inherited one.
void complete_runner_settings(Command& command, const std::vector<std::string>& runner_words,
                              const std::vector<std::string>& runner_variables);

}  // namespace proctor
