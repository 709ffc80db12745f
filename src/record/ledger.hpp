#pragma once

#include <functional>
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

  // From now on, each event is replaced by what `filter` makes of it, before anything else sees it.
  void filter_events(std::function<Event(const Event&)> filter) { m_filter = std::move(filter); }
  void emit(const Event& event);
  void tick();
  const RunRecord& record() const { return m_record; }

 private:
  void publish(const Event& event);

  RunRecord m_record;
  std::vector<Listener*> m_listeners;
  std::function<Event(const Event&)> m_filter;
};

RunStarted opening_event(RunHeader header, const Plan& plan);

}  // namespace proctor
