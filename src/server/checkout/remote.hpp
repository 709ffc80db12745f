#pragma once

// Decides from where, and with whose rights, a repository is fetched. A pull request writes the addresses of
// its submodules, so they get the server's rights only if the operator has allowed them.

#include <string>

#include "base/result.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

struct GitRemote {
  std::string url;            // may hold the operator's password
  std::string authorization;  // an HTTP header
  bool anonymous = false;     // git may use only HTTP, and none of the server's credentials
  std::string lfs_url;        // empty for the LFS server that belongs to `url`

  // Returns the address as messages and checkouts may show it.
  std::string shown() const;
  // Returns the one address to which git-lfs sends `authorization`. It is empty if there is none.
  std::string lfs_batch_url() const;
};

// Resolves an address of .gitmodules as git does. Only one that starts with ./ or ../ is relative to
// `parent`.
std::string resolve_submodule_url(const std::string& parent, const std::string& declared);

// `top` is the repository under test, and `parent` is the one whose .gitmodules has `declared`. Fails if the
// address needs rights that `settings` do not give.
Result<GitRemote> submodule_remote(const GitRemote& top, const SubmoduleSettings& settings,
                                   const GitRemote& parent, const std::string& declared);

// True for an HTTP address of a repository on the same forge as `top`.
bool is_on_same_forge(const GitRemote& top, const std::string& url);

// Tells the operator how to let the server fetch this submodule with its own rights.
std::string how_to_allow(const GitRemote& top, const std::string& url);

}  // namespace proctor
