#include "server/web/branch_waivers.hpp"

#include <fmt/core.h>

#include <chrono>

#include "app/waive/list.hpp"
#include "server/state/known_tips.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr Seconds k_waivers_cache_time{60};
constexpr Seconds k_waivers_retry_time{15};
// How long the request that starts a check waits for it: with an earlier list, without one, and with nothing
// to show at all.
constexpr std::chrono::milliseconds k_wait_for_newer{100};
constexpr std::chrono::seconds k_wait_for_forge{1};
constexpr std::chrono::seconds k_wait_for_first{4};

std::string tip_in_mirror(const PageContext& context, const Repository& repository,
                          const std::string& branch) {
  return branch.empty() ? "" : Mirror(context.bot.config, repository).top().last_fetched(branch);
}

void log_unread_waivers(const Repository& repository, const std::string& why) {
  log_line(fmt::format("{}: cannot read the waivers: {}", repository.name, why));
}

}  // namespace

BranchWaivers::BranchWaivers(const PageContext& context) {
  for (const Repository& repository : context.bot.config.repositories) {
    const std::string branch = default_branch_name(context.bot.store, repository.name);
    const std::string tip = tip_in_mirror(context, repository, branch);
    if (tip.empty()) {
      continue;
    }
    const std::scoped_lock lock(m_mutex);
    Entry& entry = m_entries[repository.name];
    entry.known.is_checking = true;
    entry.checker = std::jthread([this, &context, &repository, &entry, branch, tip] {
      read_commit(context, repository, entry, {branch, tip});
      const std::scoped_lock ending(m_mutex);
      entry.known.is_checking = false;
      m_changed.notify_all();
    });
  }
}

KnownWaivers BranchWaivers::get(const PageContext& context, const Repository& repository, Wait wait) {
  const std::string branch = default_branch_name(context.bot.store, repository.name);
  const std::string tip = tip_in_mirror(context, repository, branch);
  std::unique_lock lock(m_mutex);
  Entry& entry = m_entries[repository.name];
  KnownWaivers& known = entry.known;
  const auto wait_for_any_list = [&] {
    m_changed.wait_for(lock, wait == Wait::briefly ? k_wait_for_first : std::chrono::seconds(0),
                       [&] { return !known.is_checking || !known.list->commit.empty(); });
  };
  wait_for_any_list();
  const bool has_moved = tip != entry.seen_tip && tip != known.list->commit;
  if (known.is_checking || (context.bot.clock.now() < entry.stale_at && !has_moved)) {
    return known;
  }
  entry.seen_tip = tip;
  entry.checker = std::jthread([this, &context, &repository, &entry, branch, tip] {
    check(context, repository, entry, {branch, tip});
  });
  known.is_checking = true;
  if (wait == Wait::briefly) {
    m_changed.wait_for(lock, known.list->commit.empty() ? k_wait_for_forge : k_wait_for_newer,
                       [&] { return !known.is_checking; });
    wait_for_any_list();
  }
  return known;
}

// What the mirror has already is read first, because the forge may take minutes to fail.
void BranchWaivers::check(const PageContext& context, const Repository& repository, Entry& entry,
                          const WaiverList& fetched) {
  auto trouble = WaiverListTrouble::forge_is_down;
  try {
    if (!fetched.commit.empty()) {
      read_commit(context, repository, entry, fetched);
    }
    trouble = read_from_forge(context, repository, entry);
  } catch (const std::exception& error) {
    log_unread_waivers(repository, error.what());
  }
  const std::scoped_lock lock(m_mutex);
  entry.known.trouble = trouble;
  entry.known.is_checking = false;
  entry.stale_at =
      context.bot.clock.now() +
      (trouble == WaiverListTrouble::forge_is_down ? k_waivers_retry_time : k_waivers_cache_time);
  m_changed.notify_all();
}

// Git may answer while the forge's API does not, if the default branch's name is known.
WaiverListTrouble BranchWaivers::read_from_forge(const PageContext& context, const Repository& repository,
                                                 Entry& entry) {
  const auto named = context.bot.forge.default_branch(repository.name);
  const std::string branch = named ? named->branch : default_branch_name(context.bot.store, repository.name);
  if (!named) {
    log_unread_waivers(repository, named.error().message);
  }
  if (branch.empty()) {
    return WaiverListTrouble::forge_is_down;
  }
  note_default_branch(context.bot.store, repository.name, branch);
  const auto commit = context.git.mirror(repository).and_then([&](const Mirror& mirror) {
    return mirror.fetch_branch(branch);
  });
  if (!commit) {
    log_unread_waivers(repository, commit.error().message);
    return WaiverListTrouble::forge_is_down;
  }
  return read_commit(context, repository, entry, {branch, *commit}) ? WaiverListTrouble::none
                                                                    : WaiverListTrouble::file_has_errors;
}

bool BranchWaivers::read_commit(const PageContext& context, const Repository& repository, Entry& entry,
                                WaiverList list) {
  if (const std::scoped_lock lock(m_mutex);
      entry.known.list->commit == list.commit && entry.known.list->branch == list.branch) {
    return true;
  }
  auto waivers =
      waivers_of_commit(Mirror(context.bot.config, repository).folder(), list.commit, context.bot.clock);
  if (!waivers) {
    log_unread_waivers(repository, waivers.error().message);
    return false;
  }
  for (DatedWaiver& dated : *waivers) {
    list.rows.push_back({std::move(dated.waiver),
                         dated.added ? std::optional(date_of(dated.added->written)) : std::nullopt,
                         dated.added ? dated.added->id : ""});
  }
  const std::scoped_lock lock(m_mutex);
  entry.known.list = std::make_shared<WaiverList>(std::move(list));
  m_changed.notify_all();
  return true;
}

}  // namespace proctor
