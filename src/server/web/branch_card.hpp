#pragma once

// This header is slow to compile, so include it from source files only.

#include <set>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "server/watch/branch_status.hpp"
#include "server/watch/commit_log.hpp"
#include "server/web/page_context.hpp"

namespace proctor {

// Reads and describes one watched branch, for one rendering of a page.
class BranchCard {
 public:
  // Without a `log`, only the tip is looked at.
  BranchCard(const PageContext& context, const Repository& repository, KnownTip tip, CommitLog* log);

  // The tip and the commits before it. If the mirror has yet to get the tip, some of these may be missing.
  const std::vector<LoggedCommit>& commits() const { return m_commits; }
  const BranchStatus& status() const { return m_status; }
  CommitRun run_of(const std::string& commit) const;
  // Returns the commits that searches have convicted, even if their tests pass again.
  std::set<std::string> culprits() const;

  // Returns the values of one branch in pages/branch_cards.html.
  Json view() const;
  // Returns only its name, its address and its colour.
  Json heading_view() const;
  // Describes a commit with its links, and the state of its run.
  Json commit_view(const LoggedCommit& commit) const;

 private:
  void read(CommitLog* log, size_t depth);
  std::string explanation() const;
  Json facts_view() const;
  Json breakage_view(const Breakage& breakage) const;
  Json search_view(const Breakage& breakage) const;
  LoggedCommit find_commit(const std::string& id) const;

  const PageContext& m_context;
  const Repository& m_repository;
  KnownTip m_tip;
  ForgeLinks m_links;
  BranchState m_watch;
  std::vector<LoggedCommit> m_commits;
  BranchStatus m_status;
};

// How many commits a card shows, and a page of the grid.
inline constexpr size_t k_commits_in_a_page = 30;

}  // namespace proctor
