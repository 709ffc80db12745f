#pragma once

// The runners that start pytest as TensorRT-LLM's pipeline does.

#include <string>
#include <vector>

#include "catalog/stage.hpp"

namespace proctor {

// What the runners depend on, besides the stages.
struct CheckoutLayout {
  std::string path;  // from the project's root; empty if they are the same, and otherwise with a final slash
  bool has_launcher = false;    // without it, the launcher that the installed package provides is used
  bool has_clock_lock = false;  // true if conftest.py knows --enable-gpu-clock-lock
};

// Returns the key `runners` of proctor.yml. Each kind of stage is matched by a pattern, so that a stage which
// is added later is started in the same way. Only those of `stages` that combine kinds are named.
std::string format_imported_runners(const CheckoutLayout& layout, const std::vector<StageDefinition>& stages);

}  // namespace proctor
