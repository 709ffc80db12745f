#pragma once

#include <string>

namespace proctor {

// From now on SIGINT, SIGTERM and SIGHUP (unless ignored, as by nohup) are counted instead of ending the
// process, and a closed pipe on standard output does not end it either.
void catch_interrupts();

int interrupt_count();
// SIGINT before there has been any.
int last_interrupt();
// "interrupted by SIGINT"
std::string describe_interrupt();

}  // namespace proctor
