#include "server/gate/group_keeper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "evidence/gate/gate.hpp"

namespace proctor {

std::string describe_failing_pull(int pull) {
  return fmt::format("A failure stands in pull request {}", pull);
}

QueuedGroup GroupKeeper::describe(const MergeGroupChanged& event) const {
  QueuedGroup group =
      m_store.groups()
          .find(m_repository, event.commit)
          .value_or(
              QueuedGroup{.repository = m_repository, .commit = event.commit, .seen = m_clock.wall_time()});
  if (!group.is_answered()) {
    group.parent = event.parent;
    group.branch = event.branch;
    group.pull = event.pull;
  }
  return group;
}

// A pull request that is closed has been merged, and so is part of the target. Otherwise the queue drops the
// groups that hold it.
std::vector<QueuedGroup> GroupKeeper::with_those_ahead(const QueuedGroup& group) const {
  std::vector<QueuedGroup> groups;
  for (std::optional next = group;
       next && std::ranges::count(groups, next->commit, &QueuedGroup::commit) == 0;
       next = m_store.groups().find(m_repository, groups.back().parent)) {
    if (const PullState pull = m_store.pull_state({m_repository, next->pull});
        !pull.open && !pull.head.empty()) {
      break;
    }
    groups.push_back(*next);
  }
  return groups;
}

// Without stored requirements, nothing shows that a failed test is gone.
bool GroupKeeper::has_standing_failure(int pull) const {
  GateTable& table = m_store.gate();
  const PullState state = m_store.pull_state({m_repository, pull});
  if (const auto gate = table.commit(m_repository, state.head); gate && !gate->overridden.empty()) {
    return false;
  }
  const Requirements requirements =
      table.requirements(m_repository, state.head).value_or(Requirements{{pull, state.head, state.branch}});
  return !decide_gate(requirements, table.history(m_repository, requirements.content)).standing.empty();
}

int GroupKeeper::failing_pull(const QueuedGroup& group) {
  for (const QueuedGroup& one : with_those_ahead(group)) {
    const auto [known, is_new] = m_fails.try_emplace(one.pull);
    if (is_new) {
      known->second = one.pull != 0 && has_standing_failure(one.pull);
    }
    if (known->second) {
      return one.pull;
    }
  }
  return 0;
}

std::string GroupKeeper::skip_of(const QueuedGroup& group) const {
  const auto gate = m_store.gate().commit(m_repository, m_store.pull_state({m_repository, group.pull}).head);
  return gate && gate->is_skip && gate->pull == group.pull && gate->branch == group.branch ? gate->overridden
                                                                                           : "";
}

// The queue may merge all the groups ahead of one that has passed. A skip covers only its own pull request,
// so a skipped group has the state of the nearest group ahead that has a run.
std::optional<GroupFinding> GroupKeeper::status_of(const QueuedGroup& group) {
  if (group.failing_pull != 0) {
    return GroupFinding{CommitState::failure, describe_failing_pull(group.failing_pull),
                        group.finding ? group.finding->url : ""};
  }
  if (!group.is_skipped) {
    return group.finding;
  }
  for (const QueuedGroup& one : with_those_ahead(group)) {
    if (one.is_skipped && skip_of(one).empty()) {
      return GroupFinding{CommitState::error, fmt::format("Pull request {} is no longer skipped", one.pull)};
    }
    if (!one.is_skipped) {
      const CommitState state = one.finding ? one.finding->state : CommitState::pending;
      if (state == CommitState::success) {
        break;
      }
      return GroupFinding{
          state, fmt::format("Skipped, but the group of pull request {} ahead of it has not passed{}",
                             one.pull, state == CommitState::pending ? " yet" : "")};
    }
  }
  return GroupFinding{CommitState::success, skip_of(group)};
}

// The queue acts on a failure at once, so a later pass in the pull request does not take it back.
void GroupKeeper::publish(QueuedGroup group) {
  if (group.failing_pull == 0 && group.is_queued && group.is_answered()) {
    group.failing_pull = failing_pull(group);
  }
  m_store.groups().save(group);
  if (const auto status = status_of(group)) {
    m_store.send(CommitStatus{m_repository, group.commit, status->state, status->description, status->url});
  }
}

void GroupKeeper::save(const QueuedGroup& group) {
  publish(group);
  for (const QueuedGroup& other : m_store.groups().queued(m_repository)) {
    if (other.commit != group.commit &&
        std::ranges::count(with_those_ahead(other), group.commit, &QueuedGroup::commit) > 0) {
      publish(other);
    }
  }
}

void GroupKeeper::set_status(const CommitStatus& status) {
  QueuedGroup group =
      m_store.groups()
          .find(m_repository, status.commit)
          .value_or(
              QueuedGroup{.repository = m_repository, .commit = status.commit, .seen = m_clock.wall_time()});
  group.finding = {status.state, status.description, status.url};
  save(group);
}

void GroupKeeper::dequeue(const std::string& commit) {
  if (auto group = m_store.groups().find(m_repository, commit)) {
    group->is_queued = false;
    m_store.groups().save(*group);
  }
}

void GroupKeeper::follow_head(const std::string& head) {
  const auto has_head = [&](const QueuedGroup& one) {
    return m_store.pull_state({m_repository, one.pull}).head == head;
  };
  for (const QueuedGroup& group : m_store.groups().queued(m_repository)) {
    if (std::ranges::any_of(with_those_ahead(group), has_head)) {
      publish(group);
    }
  }
}

}  // namespace proctor
