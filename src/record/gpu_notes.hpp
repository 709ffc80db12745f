#pragma once

// What reports and limits make of retired GPUs, shared GPUs, and attempts that were set aside.

#include <string>

#include "record/record.hpp"

namespace proctor {

// Such as "GPU 3 (NVIDIA H100) was retired: it has fallen off the bus".
std::string describe(const RetiredGpu& gpu);

// Such as "failed while it shared a GPU (exit 1), and ran again alone". Empty for most tests.
std::string set_aside_note(const TestRecord& test);

// The GPUs that an attempt costs against a limit on GPU time. A sharer costs at least an eighth of one, since
// nothing enforces the memory that its rule states.
double gpus_charged(const Attempt& attempt, const StageHeader& stage);
double gpus_charged(const AttemptStarted& attempt, const StageHeader& stage);

}  // namespace proctor
