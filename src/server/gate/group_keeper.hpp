#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/state/bot_store.hpp"

namespace proctor {

// Keeps the status `proctor` of merge groups. It is what a group's own run says, unless a failure stands in
// one of the group's pull requests. Make one for each use, and call the functions that write inside a
// transaction of the store.
class GroupKeeper {
 public:
  GroupKeeper(BotStore& store, const Clock& clock, std::string repository)
      : m_store(store), m_clock(clock), m_repository(std::move(repository)) {}

  // Returns the group as it is stored, or as it would be.
  QueuedGroup describe(const MergeGroupChanged& event) const;
  // Also brings the statuses of the group and of those behind it up to date.
  void save(const QueuedGroup& group);
  void set_status(const CommitStatus& status);
  void dequeue(const std::string& commit);
  // Call this when the gate of a pull request's head may have changed.
  void follow_head(const std::string& head);

  // Returns one of the group's pull requests in which a failure stands, or 0.
  int failing_pull(const QueuedGroup& group);
  // Returns the description of the `skip` that holds for the group's last pull request, or an empty text.
  std::string skip_of(const QueuedGroup& group) const;

 private:
  std::vector<QueuedGroup> with_those_ahead(const QueuedGroup& group) const;
  bool has_standing_failure(int pull) const;
  std::optional<GroupFinding> status_of(const QueuedGroup& group);
  void publish(QueuedGroup group);

  BotStore& m_store;
  const Clock& m_clock;
  std::string m_repository;
  std::map<int, bool> m_fails;  // by pull request
};

std::string describe_failing_pull(int pull);

}  // namespace proctor
