#pragma once

// What the processes of one worker have looked at in the checkout. It travels from the agent to the evidence,
// and is never part of an event or a report.

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace proctor {

// Both paths are absolute, and have no final slash.
struct ObservedCheckout {
  std::string top;   // of the checkout; if it is empty, nothing is observed
  std::string root;  // of the project, which is `top` or lies within it

  bool empty() const { return top.empty(); }
};

// Each list of paths is sorted. A path starts at the project's root, as in InputFile, and has no final slash.
// It leads through no link: each link and folder on the way is in the lists by itself. The root is ".", and
// the checkout's folders above it are "..", "../.." and so on. Those occur only in `listed`.
struct ObservedAccess {
  // Files, links and folders that were opened, executed or examined as they were before the processes changed
  // them. The names in a folder matter only if it is in `listed` too.
  std::vector<std::string> read;
  std::vector<int64_t> changed_ns;    // for each of `read`, its ctime when it was first looked at
  std::vector<std::string> examined;  // those of `read` that were never opened or executed
  // What did not exist when it was first looked for, except in a missing folder that they did not make. To
  // make a path counts as looking for it, unless the call would have replaced whatever was there.
  std::vector<std::string> missing;
  std::vector<std::string> listed;
  std::vector<std::vector<std::string>> names;  // for each of `listed`, sorted, when it was first listed
  // What the processes made, changed or removed, or tried to. If such a path is in `read` too, it was read
  // first. Otherwise they have seen nothing of it but their own work.
  std::vector<std::string> written;
  WallTime began;  // by the agent's clock
  // If set, the processes could have read more than the lists say. It is a clause such as "it used io_uring".
  std::string doubt;
};

}  // namespace proctor
