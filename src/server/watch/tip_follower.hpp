#pragma once

#include <map>
#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

// Asks git where the watched branches are, after each push and every `forge.poll_s`. See known_tips.hpp.
class TipFollower {
 public:
  explicit TipFollower(const Bot& bot) : m_bot(bot) {}

  // Does whatever is due. Call this several times a second, from one thread.
  void advance();

 private:
  struct Followed {
    std::string default_branch;
    BranchTips announced;
    Seconds announced_at{};
    Seconds due{};
    bool has_failed = false;
    bool has_overruled = false;
  };

  void advance(const Repository& repository, Followed& followed) const;

  const Bot& m_bot;
  std::map<std::string, Followed> m_followed;
};

}  // namespace proctor
