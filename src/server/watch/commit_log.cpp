#include "server/watch/commit_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "server/checkout/mirror.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_remembered_logs = 64;
constexpr size_t k_most_subject_bytes = 300;
constexpr long long k_latest_commit_second = 253'402'300'799;  // the end of the year 9999

std::vector<LoggedCommit> parse_commit_log(std::string_view output) {
  constexpr size_t k_fields = 4;
  const std::vector<std::string> fields = null_ended(output);
  std::vector<LoggedCommit> commits;
  for (size_t i = 0; i + k_fields <= fields.size(); i += k_fields) {
    const std::chrono::seconds time(
        std::clamp(parse_integer(fields[i + 2]).value_or(0), 0LL, k_latest_commit_second));
    commits.push_back({fields[i], abridged(fields[i + 1], k_most_subject_bytes), WallTime(time),
                       abridged(fields[i + 3], k_most_subject_bytes)});
  }
  return commits;
}

}  // namespace

std::vector<LoggedCommit> CommitLog::newest(const ServerConfig& config, const Repository& repository,
                                            const std::string& commit, size_t count) {
  const std::scoped_lock lock(m_mutex);
  const std::tuple key(repository.name, commit, count);
  if (const auto known = m_answers.find(key); known != m_answers.end()) {
    return known->second;
  }
  const auto output =
      !is_commit_id(commit)
          ? fail(ErrorKind::invalid_input, "it is no commit id")
          : Mirror(config, repository)
                .top()
                .git({"log", "-z", "--first-parent", "--no-show-signature", "--encoding=UTF-8",
                      "--format=%H%x00%an%x00%ct%x00%s", fmt::format("--max-count={}", count), commit, "--"});
  if (!output) {
    return {};
  }
  if (m_answers.size() >= k_most_remembered_logs) {
    m_answers.clear();
  }
  return m_answers[key] = parse_commit_log(*output);
}

}  // namespace proctor
