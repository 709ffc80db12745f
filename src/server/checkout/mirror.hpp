#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/checkout/bare_repository.hpp"
#include "server/checkout/tree_links.hpp"
#include "server/state/bot_run.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// A submodule that the server has no right to fetch.
struct EmptySubmodule {
  std::string path;
  std::string reason;  // names the submodule

  // True if it lies in, or holds, one of `paths`.
  bool overlaps(const std::vector<std::string>& paths) const;
};

// The server's copy of a repository, with those of its submodules and LFS files. Only the mirror fetches, so
// no checkout holds a credential.
class Mirror {
 public:
  // `authorization` is an HTTP header from `Forge::git_access`, and only fetching needs it. Git is
  // killed once `abort_fd` is readable.
  Mirror(const ServerConfig& config, const Repository& repository, const std::string& authorization = "",
         int abort_fd = -1);

  const BareRepository& top() const { return m_top; }
  const std::string& folder() const { return m_top.folder(); }

  Result<> check_access() const { return m_top.check_access(); }
  // Returns the branch's current commit.
  Result<std::string> fetch_branch(const std::string& branch) const { return m_top.fetch_branch(branch); }
  // Fetches the pull request's head by its id, and the current commit of its target branch.
  Result<Revision> fetch(const PullRequest& pull) const;
  // Fetches the submodules and LFS files of the tested commit and of its target. A submodule that the server
  // has no right to fetch is an error only if the target does not have it at the same commit. The error's
  // kind is `invalid_input` if another try cannot help.
  Result<> fetch_linked(const Revision& revision) const;

  // Makes a clone without files, which has the revision's target branch. See `BareRepository::clone_into`.
  Result<> clone_into(const std::string& folder, const Revision& revision, bool borrow) const;
  // Adds the submodules and LFS files to a checkout of the commit.
  Result<std::vector<EmptySubmodule>> add_linked(const std::string& folder, const std::string& commit,
                                                 bool borrow) const;
  // Adds only those that lie in, or hold, one of `paths`. Returns the files and folders that it has filled,
  // which must be deleted before another commit is checked out.
  Result<std::vector<std::string>> add_linked_at(const std::string& folder, const std::string& commit,
                                                 const std::vector<std::string>& paths) const;

  Result<std::vector<std::string>> changed_files(const std::string& from, const std::string& to) const;
  // Counts the commits that `to` has and `from` lacks.
  Result<size_t> commits_between(const std::string& from, const std::string& to) const;
  // Returns an empty text if the two share no history.
  std::string fork_point(const std::string& one, const std::string& other) const;
  Result<std::string> tree_of(const std::string& commit) const;

  // Deletes what has not been used lately, except all that `needed` holds.
  Result<> collect_garbage(const std::vector<Revision>& needed) const;

 private:
  struct Part;
  struct Gap;
  struct Parts;
  enum class Fetching { no, yes };
  using Paths = std::optional<std::vector<std::string>>;  // by default, all
  // The keys of the submodules whose addresses come from merged code. By default, all do.
  using MergedKeys = std::optional<std::set<std::string>>;

  // Finds the commit itself and then its submodules, each after its parent, and marks them as used.
  Result<Parts> parts_of(const std::string& commit, Fetching fetching, const Paths& wanted = {},
                         const MergedKeys& merged = {}) const;
  tl::expected<BareRepository, Gap> open_submodule(const Part& parent, const Submodule& submodule,
                                                   Fetching fetching, const MergedKeys& merged) const;
  static Result<std::vector<std::string>> fill(const std::string& folder, const Parts& parts, bool borrow,
                                               bool is_whole);

  BareRepository m_top;
  SubmoduleSettings m_submodules;
  bool m_uses_lfs;
  int m_abort_fd;
};

}  // namespace proctor
