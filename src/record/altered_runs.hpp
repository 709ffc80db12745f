#pragma once

// Some flags run a test in another way than its stage does. Such a result says nothing about the usual way.

#include "record/record.hpp"

namespace proctor {

// True if a flag may have changed which of the entry's cases ran. The cases' own results still count.
bool has_altered_cases(const RunHeader& run, const TestRecord& test);

// True if the test's duration and outcome predict those of its next run in the same stage.
bool is_typical(const RunHeader& run, const TestRecord& test);

}  // namespace proctor
