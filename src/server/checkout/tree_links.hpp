#pragma once

// Finds what a commit only points to: its submodules and its LFS files.

#include <string>
#include <vector>

#include "server/checkout/bare_repository.hpp"

namespace proctor {

struct Submodule {
  std::string name;
  std::string path;
  std::string url;  // as .gitmodules has it
  std::string commit;
};

struct TreeLinks {
  // Like git, this leaves out one that has no address, or has `update = none`.
  std::vector<Submodule> submodules;
  bool uses_lfs = false;
};

Result<TreeLinks> read_tree_links(const BareRepository& repository, const std::string& commit);

}  // namespace proctor
