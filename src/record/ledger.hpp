#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

// Owns the record of a run in progress. It applies each event to the record, and then passes it to the
// listeners.
class Ledger {
 public:
  // `past` is what a resumed run has done already.
  explicit Ledger(std::vector<Listener*> listeners, RunRecord past = {})
      : m_record(std::move(past)), m_listeners(std::move(listeners)) {}

  void emit(const Event& event);
  void tick();
  const RunRecord& record() const { return m_record; }

 private:
  RunRecord m_record;
  std::vector<Listener*> m_listeners;
};

RunStarted opening_event(RunHeader header, const Plan& plan);

}  // namespace proctor
