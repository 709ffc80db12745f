#include "record/gpu_notes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr double k_least_charge = 0.125;

}  // namespace

std::string describe(const RetiredGpu& gpu) {
  return fmt::format("GPU {}{}{} was retired: {}", gpu.index, gpu.name.empty() ? "" : " (" + gpu.name + ")",
                     gpu.place.empty() ? "" : " of " + gpu.place, gpu.reason);
}

std::string set_aside_note(const TestRecord& test) {
  const auto first_of = [&](SetAside cause) {
    const auto found = std::ranges::find(test.set_aside, std::optional(cause), &Attempt::set_aside);
    return found == test.set_aside.end() ? nullptr : &*found;
  };
  const auto ran_again = [&](const Attempt& earlier) {
    return std::ranges::count(test.attempts, earlier.part, &Attempt::part) > 0;
  };
  std::vector<std::string> notes;
  if (const Attempt* shared = first_of(SetAside::shared_gpu)) {
    notes.push_back(fmt::format("failed while it shared a GPU{}{}",
                                shared->reason.empty() ? "" : " (" + shared->reason + ")",
                                ran_again(*shared) ? ", and ran again alone" : ""));
  }
  if (const Attempt* retired = first_of(SetAside::retired_gpu)) {
    notes.emplace_back(ran_again(*retired) ? "ran again elsewhere, because its GPU was retired"
                                           : "its GPU was retired while it ran");
  }
  return join(notes, "; ");
}

// Older records have no `gpu_count`.
double gpus_charged(const Attempt& attempt, const StageHeader& stage) {
  if (attempt.shared_gpu && attempt.memory_mib && attempt.device_memory_mib > 0) {
    return std::max(k_least_charge, static_cast<double>(*attempt.memory_mib) /
                                        static_cast<double>(*attempt.device_memory_mib));
  }
  return attempt.gpu_count > 0 ? attempt.gpu_count : stage.gpus;
}

double gpus_charged(const AttemptStarted& attempt, const StageHeader& stage) {
  return attempt.shareable ? k_least_charge : gpus_charged(Attempt{.gpu_count = attempt.gpu_count}, stage);
}

}  // namespace proctor
