#pragma once

// Names the flags that would run what a selection leaves out. Each text is a sentence without its full stop.

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace proctor {

// For --here: the stages that this machine could serve with a further flag.
std::vector<std::string> advise_on_here(const Plan& plan, const SelectionFlags& flags,
                                        const std::vector<Gpu>& gpus);

// Says so if the plan has tests, but starts none of them. `gpus` are absent if they are not this machine's.
std::optional<std::string> explain_idle_plan(const Plan& plan, const std::optional<std::vector<Gpu>>& gpus);

// Says why a plan has no stage to run.
std::string explain_empty_plan(const Plan& plan, const SelectionFlags& flags);

}  // namespace proctor
