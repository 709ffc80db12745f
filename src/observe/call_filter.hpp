#pragma once

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

struct InstalledFilter {
  Descriptor listener;
  bool has_no_new_privileges = false;  // the kernel demands that of anyone but an administrator
};

// From now on, each of the `observed_calls` waits for an answer on the listener, in this thread and in all
// processes that it starts. Once the listener is closed, those calls fail. The error's message is a doubt.
Result<InstalledFilter> install_call_filter();

}  // namespace proctor
