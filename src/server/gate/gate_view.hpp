#pragma once

#include <optional>
#include <string>

#include "evidence/gate/gate.hpp"
#include "server/state/bot_run.hpp"
#include "server/state/gate_table.hpp"

namespace proctor {

// A head's gate, with all that is needed to explain it.
struct GateView {
  CommitGate commit;
  std::optional<Requirements> requirements;  // absent if nothing has been planned for the head
  Gate gate;
  bool merged = true;                 // false if the head is tested alone
  std::optional<BotRun> open_run;     // the newest that is waiting or running on the head
  std::optional<RunId> baseline_run;  // the one that tries its failures on the target
};

}  // namespace proctor
