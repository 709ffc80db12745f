#include "record/ledger.hpp"

#include <algorithm>

namespace proctor {

void Ledger::emit(const Event& event) {
  if (m_filter) {
    publish(m_filter(event));
  } else {
    publish(event);
  }
}

void Ledger::publish(const Event& event) {
  m_record.apply(event);
  for (Listener* listener : m_listeners) {
    listener->on_event(event, m_record);
  }
}

void Ledger::tick() {
  for (Listener* listener : m_listeners) {
    listener->on_tick(m_record);
  }
}

RunStarted opening_event(RunHeader header, const Plan& plan) {
  RunStarted event{std::move(header)};
  event.run.partial_flags = plan.partial_flags;
  for (const PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    StageHeader& added =
        event.stages.emplace_back(StageHeader{.name = stage.name,
                                              .group = definition.phase ? definition.name : "",
                                              .gpu = definition.gpu,
                                              .gpus = definition.gpus,
                                              .nodes = definition.nodes,
                                              .step = definition.is_step(),
                                              .disabled = definition.disabled.has_value(),
                                              .gates = !definition.disabled || stage.named,
                                              .only_needed = stage.only_needed});
    std::ranges::transform(stage.tests, std::back_inserter(added.tests), &PlannedTest::id);
    for (const PlannedTest& test : stage.tests) {
      if (test.repeats > 0) {
        added.repeats[test.id] = test.repeats;
      }
    }
  }
  return event;
}

}  // namespace proctor
