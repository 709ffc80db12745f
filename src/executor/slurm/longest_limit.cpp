#include "executor/slurm/longest_limit.hpp"

#include <algorithm>
#include <chrono>

#include "base/text.hpp"

namespace proctor {
namespace {

using Minutes = std::chrono::minutes;

// Each line has a limit, or a text such as "infinite".
std::optional<Seconds> longest_below(Seconds bound, std::string_view output) {
  std::optional<Seconds> longest;
  for (const std::string_view line : lines(output)) {
    if (const auto limit = parse_slurm_time(trim(line)); limit && *limit<bound&& * limit> Seconds(0)) {
      longest = std::max(longest, limit);
    }
  }
  return longest;
}

// A job may name several partitions, and then needs only one that allows its limit.
std::optional<Seconds> limit_of_partitions(const QueueRow& job, const SlurmQuery& query) {
  const std::string output = query({"sinfo", "--noheader", "--partition=" + job.partition, "--format=%l"});
  return contains(output, "infinite") ? std::nullopt : longest_below(Seconds::max(), output);
}

std::optional<Seconds> limit_in_accounting(const QueueRow& job, const SlurmQuery& query) {
  const auto wall_time_of = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
    words.emplace_back("format=MaxWall");
    return longest_below(*job.limit, query(std::move(words)));
  };
  if (job.status.pending_reason == "AssocMaxWallDurationPerJobLimit") {
    return wall_time_of(
        {"association", "user=" + job.user, "account=" + job.account, "cluster=" + job.cluster});
  }
  if (job.status.pending_reason != "QOSMaxWallDurationPerJobLimit") {
    return std::nullopt;
  }
  // If the job's own QOS allows the limit, then that of its partition does not.
  const auto own = wall_time_of({"qos", "name=" + job.qos});
  return own ? own : wall_time_of({"qos"});
}

}  // namespace

std::optional<Seconds> longest_limit_of_pending(const QueueRow& job, const SlurmQuery& query) {
  // A limit that is too long reads PartitionConfig at first, and PartitionTimeLimit only later.
  const std::string& reason = job.status.pending_reason;
  if (const auto limit = reason.starts_with("Partition") ? limit_of_partitions(job, query) : std::nullopt) {
    return limit;
  }
  if (job.status.pending_cause != PendingCause::time_limit || !job.limit || *job.limit <= Minutes(1)) {
    return std::nullopt;
  }
  return limit_in_accounting(job, query)
      .value_or(std::max(Minutes(1), std::chrono::floor<Minutes>(*job.limit / 2)));
}

std::optional<Seconds> longest_accepted_limit(Seconds refused, std::optional<Seconds> guess,
                                              const std::function<bool(Seconds)>& accepts) {
  Minutes good{0};
  Minutes bad = std::chrono::ceil<Minutes>(refused);
  const auto narrow = [&](Minutes limit) {
    if (good < limit && limit < bad) {
      (accepts(limit) ? good : bad) = limit;
    }
  };
  if (guess) {
    narrow(std::chrono::floor<Minutes>(*guess));
    narrow(std::chrono::floor<Minutes>(*guess) + Minutes(1));
  }
  while (bad - good > Minutes(1)) {
    narrow((good + bad) / 2);
  }
  return good > Minutes(0) ? std::optional<Seconds>(good) : std::nullopt;
}

}  // namespace proctor
