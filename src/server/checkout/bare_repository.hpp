#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "process/process.hpp"
#include "server/checkout/remote.hpp"

namespace proctor {

// What has not been used for this long is garbage.
inline constexpr std::chrono::days k_mirror_retention{7};

// The author and committer of the commits that the server makes.
inline constexpr const char* k_committer_address = "proctor@localhost";

struct MergeResult {
  std::string commit;  // empty if there are conflicts
  std::vector<std::string> conflicts;
};

// The server's copy of one remote repository. Threads and processes may use one folder at the same time.
// Each commit that is fetched, made or kept is safe from `collect_garbage` for `k_mirror_retention`.
class BareRepository {
 public:
  // Git is killed once `abort_fd` is readable.
  BareRepository(std::string folder, GitRemote remote, int abort_fd)
      : m_folder(std::move(folder)), m_remote(std::move(remote)), m_abort_fd(abort_fd) {}

  const std::string& folder() const { return m_folder; }
  const GitRemote& remote() const { return m_remote; }

  // Runs git without hooks or credentials, in the repository or in a checkout.
  Result<std::string> git(std::vector<std::string> words) const { return git_in(m_folder, std::move(words)); }
  Result<std::string> git_in(const std::string& folder, std::vector<std::string> words) const;

  Result<> check_access() const;
  // Asks the remote for the commit of each of its branches, and fetches nothing.
  Result<std::map<std::string, std::string>> branch_tips() const;
  // Returns the branch's current commit.
  Result<std::string> fetch_branch(const std::string& branch) const;
  // Returns the commit that the branch had when it was last fetched, or an empty text. It asks no remote.
  std::string last_fetched(const std::string& branch) const;
  // Not every server hands out a commit by its id. Then the refs that match `source` are fetched.
  Result<> fetch_commit(const std::string& commit, const std::string& source) const;
  Result<> fetch_lfs_objects(const std::string& commit) const;
  // Fails if the repository lacks the commit.
  Result<> keep(const std::string& commit) const;

  // The same two commits always give the same merge commit. No merge driver runs.
  Result<MergeResult> merge(const std::string& target, const std::string& head) const;

  // Makes a clone without files, in which git runs no filter. With `borrow`, it shares this repository's
  // objects. That is safe only if none of the project's code will run in it.
  Result<> clone_into(const std::string& checkout, bool borrow) const;
  Result<> switch_to(const std::string& checkout, const std::string& commit) const;

  // Commits one file of a checkout on top of its HEAD, and returns the commit. HEAD stays where it is.
  Result<std::string> commit_file(const std::string& checkout, const std::string& path,
                                  const std::string& message, WallTime time) const;
  // Returns the commit of the remote's branch, or an empty text if there is no such branch.
  Result<std::string> remote_commit(const std::string& branch) const;
  // Moves the remote's branch to a commit of the checkout, but only if it still is at `replaced`. If that is
  // empty, the branch must not exist.
  Result<> push(const std::string& checkout, const std::string& commit, const std::string& branch,
                const std::string& replaced) const;

  Result<> collect_garbage() const;

 private:
  using Settings = std::vector<std::pair<std::string, std::string>>;

  Result<Descriptor> lock() const;
  Result<std::string> run(Command command, Settings settings) const;
  Result<std::string> ask_remote(const std::string& folder, std::vector<std::string> words,
                                 Settings settings) const;
  Result<std::string> fetch(const std::string& refspec) const;
  Result<> mark_used(const std::string& commit) const;
  Settings network_settings() const;
  Settings git_authorization() const;

  std::string m_folder;
  GitRemote m_remote;
  int m_abort_fd;
};

// Returns the parts of git's output that a null byte ends.
std::vector<std::string> null_ended(std::string_view output);

}  // namespace proctor
