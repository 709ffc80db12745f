#pragma once

// Explains the gate to a pull request's author.

#include <string>
#include <vector>

#include "evidence/gate/gate_plan.hpp"
#include "server/gate/gate_view.hpp"

namespace proctor {

// Returns plain text that fits into a commit status.
std::string describe_status(const GateView& view);

// The remaining functions return Markdown.

// Gives the status, what stands, what is missing and what is flaky, and the command that supplies the rest.
std::string describe_gate(const GateView& view);
// Gives only the command that supplies the rest, if there is one.
std::string describe_next_step(const GateView& view);
std::string describe_standing(const std::vector<GateFailure>& standing, const PullContent& tested);
// Says what a run will execute and reuse, and the GPU time of each.
std::string describe_forecast(const RunForecast& forecast);
// Returns a sentence that starts with a space, or nothing if no GPU time was saved.
std::string describe_savings(const RunForecast& forecast);
// Says how to try the edited entries of lists that no stage runs. `stage` is one that could run them.
std::string describe_edited_lists(const std::vector<EditedList>& lists, const std::string& stage);

}  // namespace proctor
