#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/store.hpp"

namespace proctor {

// Stores a run's events. A result is committed before the run goes on; the rest waits for the next commit
// or tick. What could not be written is tried again with the next commit.
class StoreListener final : public Listener {
 public:
  explicit StoreListener(Store& store) : m_store(store) {}

  void on_event(const Event& event, const RunRecord& record) override;
  void on_tick(const RunRecord& record) override;

  // Stores the run's end before any report tells of it. After a failure, another ending may be emitted.
  bool commit_ending(const RunFinished& ending, RunRecord record);

  // Why events are still unwritten.
  const std::optional<Error>& error() const { return m_error; }

 private:
  void commit(const RunRecord& record);

  Store& m_store;
  std::vector<std::string> m_pending;
  std::optional<Error> m_error;
  bool m_ended = false;
};

}  // namespace proctor
