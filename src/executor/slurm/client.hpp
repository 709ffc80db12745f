#pragma once

#include <string>
#include <vector>

#include "executor/remote/remote_shell.hpp"

namespace proctor {

// How ssh is started for `arguments`, of which the last is the destination. It never asks a question, and
// notices a dead connection within half a minute, unless the arguments say otherwise.
RemoteShell ssh_shell(const std::vector<std::string>& arguments, bool with_terminal = false);

// True if Slurm's programs must not see this variable: it belongs to an enclosing job, or would change what
// they select or print. `in_job` is true if Proctor itself runs in a job.
bool misleads_slurm(std::string_view name, bool in_job);

// Runs Slurm's programs, on this machine or on a login host.
class SlurmClient {
 public:
  // `ssh` is as in ClusterConfig.
  explicit SlurmClient(std::vector<std::string> ssh) : m_ssh(std::move(ssh)) {}

  bool is_remote() const { return !m_ssh.empty(); }
  // The command of this machine that runs the words in `dir`, which is a folder where Slurm is.
  Command command(std::vector<std::string> words, const std::string& dir = ".",
                  bool with_terminal = false) const;
  // Runs sbatch with a script that executes `job`. `script` is the path of such a script, if there is one.
  Result<Captured> sbatch(std::vector<std::string> arguments, const std::vector<std::string>& job,
                          const std::string& dir, const std::string& script = "") const;
  // Returns the output of a program that does no harm if it runs twice.
  Result<std::string> ask(const std::vector<std::string>& words) const;
  // True if it is unknown whether the program ran, because ssh lost its connection or never had one.
  bool was_cut_off(const Captured& answer) const;

 private:
  std::vector<std::string> m_ssh;
};

// The error for a program of Slurm's that did not succeed.
Error slurm_error(const Captured& answer, std::string_view program);

// The words to put before a command that Slurm starts on a node. They remove the server's credentials, which
// Slurm passes on with the rest of the environment.
std::vector<std::string> without_credentials();

}  // namespace proctor
