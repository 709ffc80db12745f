#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace proctor {

// A branch's commits, oldest first. Each is the first parent of the next.
class CommitLine {
 public:
  explicit CommitLine(std::vector<std::string> commits) : m_commits(std::move(commits)) {
    for (size_t i = 0; i < m_commits.size(); ++i) {
      m_positions.emplace(m_commits[i], i);
    }
  }

  // Returns nothing for a commit that is not on the line, which then compares as older than all.
  std::optional<size_t> position(const std::string& commit) const {
    const auto found = m_positions.find(commit);
    return found == m_positions.end() ? std::nullopt : std::optional(found->second);
  }
  const std::vector<std::string>& commits() const { return m_commits; }

 private:
  std::vector<std::string> m_commits;
  std::map<std::string, size_t> m_positions;
};

}  // namespace proctor
