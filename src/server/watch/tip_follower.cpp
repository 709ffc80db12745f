#include "server/watch/tip_follower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "server/state/service_log.hpp"

namespace proctor {
namespace {

// A forge's git may lag behind its deliveries, so it overrules a push only after this long.
constexpr Seconds k_longest_git_lag{3};
constexpr Seconds k_listing_retry_pause{30};

}  // namespace

void TipFollower::advance() {
  for (const Repository& repository : m_bot.config.repositories) {
    if (repository.post_merge) {
      advance(repository, m_followed[repository.name]);
    }
  }
}

void TipFollower::advance(const Repository& repository, Followed& followed) const {
  const Seconds now = m_bot.clock.now();
  const std::string default_branch = default_branch_name(m_bot.store, repository.name);
  const BranchTips announced = announced_tips(m_bot.store, repository.name);
  if (announced != followed.announced || default_branch != followed.default_branch) {
    followed = {default_branch, announced, now, now, followed.has_failed};
  }
  if (now < followed.due || (default_branch.empty() && repository.branches.empty())) {
    return;
  }
  const auto listed = m_bot.sources.branch_tips(repository);
  if (!std::exchange(followed.has_failed, !listed) && !listed) {
    log_line(fmt::format("{}: cannot list its branches: {}", repository.name, listed.error().message));
  }
  if (!listed) {
    followed.due = now + std::min(k_listing_retry_pause, m_bot.config.forge.poll);
    return;
  }
  const bool has_waited = now - followed.announced_at >= k_longest_git_lag;
  note_listed_tips(m_bot.store, repository, *listed, has_waited ? announced : BranchTips{},
                   m_bot.clock.wall_time());
  const bool is_settled = announced_tips(m_bot.store, repository.name).empty();
  const auto is_unlisted = [&](const auto& tip) {
    const auto found = listed->find(tip.first);
    return tip.second != (found == listed->end() ? "" : found->second);
  };
  followed.has_overruled =
      followed.has_overruled || (has_waited && std::ranges::any_of(announced, is_unlisted));
  // Git may only have been slow, so after it has overruled a push, the pauses grow back by doubling.
  const Seconds poll = m_bot.config.forge.poll;
  followed.due = now + (!is_settled              ? k_longest_git_lag
                        : followed.has_overruled ? std::min(now - followed.announced_at, poll)
                                                 : poll);
  if (is_settled) {
    followed.announced.clear();
  }
}

}  // namespace proctor
