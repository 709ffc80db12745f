#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace proctor {

// True under nohup, for example. SIGHUP then stays ignored in this process and in every process that it
// starts.
bool hangup_is_ignored();

// After this call, SIGINT, SIGTERM and SIGHUP are counted instead of ending the process. A closed pipe on
// standard output does not end it either.
void catch_interrupts();

int interrupt_count();
// The number of the last signal that was counted. Before the first one, this is SIGINT.
int last_interrupt();
// Returns a text such as "interrupted by SIGINT".
std::string describe_interrupt();

// The alternative to `catch_interrupts` for a process that polls. It blocks the same signals and SIGCHLD, and
// returns a signalfd from which they can be read.
Descriptor open_signal_descriptor();

}  // namespace proctor
