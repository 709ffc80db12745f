#include "server/watch/pull_notices.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "server/watch/watch_text.hpp"

namespace proctor {
namespace {

class InheritanceFinder {
 public:
  InheritanceFinder(BranchHistory& history, const Repository& repository)
      : m_history(history), m_repository(repository) {}

  InheritedFailure find(const Breakage& breakage, const std::vector<TestEvidence>& failures) {
    InheritedFailure found{&breakage};
    for (const BranchFailure& known : breakage.failures) {
      if (std::ranges::any_of(failures, [&](const TestEvidence& own) {
            return own.key.entry() == known.key &&
                   compare_errors(*own.error, known.error) == Similarity::same_error &&
                   has_breakage(own.content, breakage);
          })) {
        found.tests.push_back(known.test);
      }
    }
    return found;
  }

 private:
  // True if the tested code had the culprit, and lacked what ended the breakage.
  bool has_breakage(const PullContent& content, const Breakage& breakage) {
    const std::string base = m_repository.test == TestedCommit::merge
                                 ? content.base
                                 : m_history.fork_point(m_repository, content.base, content.head);
    if (!m_lines.contains(base)) {
      m_lines.emplace(base,
                      m_history.line(m_repository, base).value_or(CommitLine(std::vector<std::string>{})));
    }
    const CommitLine& line = m_lines.at(base);
    return line.position(breakage.culprit->commit) && !line.position(breakage.ended_by);
  }

  BranchHistory& m_history;
  const Repository& m_repository;
  std::map<std::string, CommitLine> m_lines;  // by their tips
};

std::vector<TestEvidence> failures_of_head(BotStore& store, const PullState& pull) {
  auto evidence = store.gate().history(pull.thread.repository, {pull.thread.pull, pull.head}).evidence;
  std::erase_if(evidence, [&](const TestEvidence& one) {
    return !is_failure(one.outcome) || !one.error || one.content.head != pull.head ||
           one.content.branch != pull.branch;
  });
  return evidence;
}

}  // namespace

Decision decide_pull_notices(const Bot& bot, BranchHistory& history, const Repository& repository,
                             const BranchState& state) {
  if (std::ranges::none_of(state.breakages, [](const Breakage& one) { return one.culprit.has_value(); })) {
    return [] {};
  }
  InheritanceFinder finder(history, repository);
  std::vector<CommentMessage> comments;
  for (const PullState& pull : bot.store.open_pulls(repository.name)) {
    const auto failures =
        pull.branch == state.branch ? failures_of_head(bot.store, pull) : std::vector<TestEvidence>{};
    std::vector<InheritedFailure> inherited;
    for (const Breakage& breakage : state.breakages) {
      if (auto found = breakage.culprit ? finder.find(breakage, failures) : InheritedFailure{};
          !found.tests.empty()) {
        inherited.push_back(std::move(found));
      }
    }
    if (!inherited.empty()) {
      comments.push_back({pull.thread, inherited_failures_comment(state.branch, pull.head, inherited)});
    }
  }
  return [&bot, comments] {
    for (const CommentMessage& comment : comments) {
      bot.store.send("inherited:" + comment.thread.name(), comment);
    }
  };
}

}  // namespace proctor
