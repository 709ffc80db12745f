#pragma once

namespace proctor {

// Call this first in `main`. If a standard stream were closed, a log or the store would get its descriptor
// number. If SIGCHLD were ignored, the kernel would discard the exit status of every child.
void reset_inherited_state();

}  // namespace proctor
