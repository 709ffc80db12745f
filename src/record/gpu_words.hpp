#pragma once

#include <string_view>

namespace proctor {

// True if a test's reason for a skip or an expected failure suggests that it lacked GPUs, as "needs 2 GPUs"
// does.
bool mentions_gpus(std::string_view reason);

}  // namespace proctor
