#pragma once

#include <string_view>

#include "base/result.hpp"
#include "record/record.hpp"

namespace proctor {

// The reverse of `run_json`, as far as reports need it. The JSON holds each case once and the output of one
// attempt, so the attempt that a report shows gets all of that.
Result<RunRecord> read_run_json(std::string_view text);

}  // namespace proctor
