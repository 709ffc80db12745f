#pragma once

// If a controller and its agent are killed together, nothing ends their test, and it keeps its GPU. So an
// agent marks its descendants, and a later run ends those whose agent and controller are both gone.

#include <string>
#include <vector>

namespace proctor {

// Called once by an agent. The mark is an inherited descriptor and a variable, and it names this process and
// its parent.
void mark_descendants();

// Kills this user's orphans of runs that had the same folder of GPU locks, and waits briefly until they are
// gone. Returns a description of each.
std::vector<std::string> end_orphans();

}  // namespace proctor
