#pragma once

#include <functional>
#include <map>
#include <utility>

#include "server/commands/bot.hpp"
#include "server/state/confirmed_failure.hpp"
#include "server/watch/branch_history.hpp"

namespace proctor {

// Is called once for each confirmed failure under `waive_pr`, in a transaction of the store.
using ConfirmedFailureHandler = std::function<void(const Bot&, const Repository&, const ConfirmedFailure&)>;

// Follows the watched branches, and searches for the commits that break them. Each step asks git and the
// forge first, and then stores the branch's new state together with all its effects. So a step that is cut
// short is simply taken again. Only one thread may use it.
class BranchWatcher {
 public:
  BranchWatcher(const Bot& bot, BranchHistory& history, ConfirmedFailureHandler on_confirmed)
      : m_bot(bot), m_history(history), m_on_confirmed(std::move(on_confirmed)) {}

  // Takes at most one step for each branch. Returns false if none could be taken.
  bool advance();

 private:
  // A step that keeps failing.
  struct Retry {
    int failures = 0;
    Seconds since{};
    Seconds due{};
    bool is_last = false;
  };

  bool advance(const WatchedBranch& branch);

  const Bot& m_bot;
  BranchHistory& m_history;
  ConfirmedFailureHandler m_on_confirmed;
  std::map<WatchedBranch, Retry> m_retries;
};

}  // namespace proctor
