#pragma once

#include <optional>
#include <vector>

#include "store/store.hpp"

namespace proctor {

// Stores a run's events. The result of a test that ran is committed before the run goes on. Other events wait
// for the next commit or tick. So do the passes in a long row of very quick ones, because committing one
// takes a large share of the time that running it again would. If a commit fails, its events are tried again
// with the next one.
class StoreListener final : public Listener {
 public:
  explicit StoreListener(Store& store) : m_store(store) {}

  void on_event(const Event& event, const RunRecord& record) override;
  void on_tick(const RunRecord& record) override;

  // Stores the run's end before any report shows it. If this returns false, the caller may emit a different
  // ending.
  bool commit_ending(const RunFinished& ending, RunRecord record);

  // Set if the last commit failed, so that events are still unwritten.
  const std::optional<Error>& error() const { return m_error; }

 private:
  void commit(const RunRecord& record);

  Store& m_store;
  std::vector<Event> m_pending;
  std::optional<Error> m_error;
  size_t m_quick_passes = 0;  // in a row
  bool m_ended = false;
};

}  // namespace proctor
