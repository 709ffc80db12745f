#include "server/state/known_tips.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/date.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Each of these is followed by a repository's name.
constexpr const char* k_default_branch_key = "default-branch-name:";
constexpr const char* k_announced_tips_key = "announced-tips:";
constexpr const char* k_listed_tips_key = "listed-tips:";
constexpr const char* k_listing_time_key = "tips-listed-at:";

// A server that cannot reach git may not be getting the pushes either.
constexpr int k_most_missed_listings = 3;
constexpr Seconds k_shortest_tip_lifetime{120};

std::string tip_of(const BranchTips& tips, const std::string& branch) {
  const auto found = tips.find(branch);
  return found == tips.end() ? "" : found->second;
}

}  // namespace

std::string default_branch_name(BotStore& store, const std::string& repository) {
  return store.value(k_default_branch_key + repository);
}

void note_default_branch(BotStore& store, const std::string& repository, const std::string& branch) {
  store.set_value(k_default_branch_key + repository, branch);
}

void note_push(BotStore& store, const BranchPushed& push) {
  const std::string& repository = push.thread.repository;
  BranchTips announced = announced_tips(store, repository);
  announced[push.branch] = push.commit;
  store.set_value(k_announced_tips_key + repository, encode_tips(announced));
  if (push.is_default) {
    note_default_branch(store, repository, push.branch);
  }
}

BranchTips announced_tips(BotStore& store, const std::string& repository) {
  return decode_tips(store.value(k_announced_tips_key + repository));
}

void note_listed_tips(BotStore& store, const Repository& repository, BranchTips listed,
                      const BranchTips& outdated, WallTime now) {
  store.transaction([&] {
    BranchTips announced = announced_tips(store, repository.name);
    std::erase_if(announced, [&](const auto& tip) {
      const auto& [branch, commit] = tip;
      return commit == tip_of(listed, branch) || (outdated.contains(branch) && outdated.at(branch) == commit);
    });
    const std::string default_branch = default_branch_name(store, repository.name);
    std::erase_if(
        listed, [&](const auto& tip) { return !repository.watches(tip.first, tip.first == default_branch); });
    store.set_value(k_announced_tips_key + repository.name, encode_tips(announced));
    store.set_value(k_listed_tips_key + repository.name, encode_tips(listed));
    store.set_value(k_listing_time_key + repository.name, format_utc(now));
  });
}

// The announcements are read first. One that is settled in between then only leaves its tip in doubt.
std::vector<KnownTip> known_tips(BotStore& store, const ServerConfig& config, const Repository& repository,
                                 WallTime now) {
  const BranchTips announced = announced_tips(store, repository.name);
  const auto listed_at = parse_timestamp(store.value(k_listing_time_key + repository.name));
  const bool is_fresh = listed_at && now - *listed_at < std::max(k_most_missed_listings * config.forge.poll,
                                                                 k_shortest_tip_lifetime);
  BranchTips tips = decode_tips(store.value(k_listed_tips_key + repository.name));
  for (const auto& [branch, commit] : announced) {
    if (!commit.empty()) {
      tips[branch] = commit;
    }
  }
  const std::string default_branch = default_branch_name(store, repository.name);
  std::vector<KnownTip> known;
  for (const auto& [branch, commit] : tips) {
    if (repository.watches(branch, branch == default_branch)) {
      known.push_back({{repository.name, branch},
                       commit,
                       branch == default_branch,
                       is_fresh && !announced.contains(branch)});
    }
  }
  return known;
}

// Each line has a branch and its commit. No branch has a space in its name.
std::string encode_tips(const BranchTips& tips) {
  std::string text;
  for (const auto& [branch, commit] : tips) {
    text += fmt::format("{} {}\n", branch, commit);
  }
  return text;
}

BranchTips decode_tips(const std::string& text) {
  BranchTips tips;
  for (const std::string_view line : lines(text)) {
    const auto words = split(line, ' ');
    tips.emplace(words.front(), words.back());
  }
  return tips;
}

}  // namespace proctor
