#pragma once

// The file proctor-agent, which holds the agent, the rank and the job's relay. A process opens it once, at
// its start, so that a build step or an upgrade can replace the file while a run goes on.

#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

// What `proctor-agent --version` prints.
std::string agent_version();

// Where the file is expected: in the folder of the running program.
std::string agent_binary_path();

// Call one of these before any thread starts. `check_agent_binary` reports a file that cannot be opened.
void open_agent_binary(const std::string& path);
void adopt_agent_binary(Descriptor file);

// The open file. Its number is above those that a child is given, so that starting one does not overwrite it.
int agent_binary_fd();
// A name of the open file, which is valid in this process and for starting a child.
std::string agent_binary_name();

// Fails unless the open file can be started and is of this program's version.
Result<> check_agent_binary();

}  // namespace proctor
