#pragma once

#include "record/record.hpp"
#include "server/state/bot_store.hpp"

namespace proctor {

// Keeps a run's digest and its share of the totals up to date in the server's store, while the run goes on.
class BoardFeed final : public Listener {
 public:
  // Once a run has ended, only the grid of a branch needs its stages.
  BoardFeed(BotStore& store, const Clock& clock, bool is_post_merge)
      : m_store(store), m_clock(clock), m_is_post_merge(is_post_merge) {}

  void on_event(const Event& event, const RunRecord& record) override;
  void on_tick(const RunRecord& record) override;

 private:
  void write(const RunRecord& record);

  BotStore& m_store;
  const Clock& m_clock;
  bool m_is_post_merge;
  bool m_has_news = false;
  Seconds m_due{};
  Totals m_counted;
};

}  // namespace proctor
