#pragma once

// Git-lfs only downloads objects into a mirror. Proctor copies them into a checkout itself, so nothing ever
// reads a commit's .lfsconfig, and the tests need neither git-lfs nor a credential.

#include <string>
#include <vector>

#include "server/checkout/bare_repository.hpp"

namespace proctor {

struct LfsFile {
  std::string path;
  std::string object;  // the SHA-256 of its content
};

// Lists the files that look like LFS pointers.
Result<std::vector<LfsFile>> list_lfs_files(const BareRepository& repository, const std::string& commit);
// Marks the files' objects as used. Returns false if the repository lacks one.
bool keep_lfs_objects(const BareRepository& repository, const std::vector<LfsFile>& files);
// Downloads the objects that the repository lacks.
Result<> fetch_lfs_files(const BareRepository& repository, const std::string& commit,
                         const std::vector<LfsFile>& files);
// Replaces the pointers that .gitattributes gives to LFS, and returns their paths.
Result<std::vector<std::string>> place_lfs_files(const BareRepository& repository,
                                                 const std::vector<LfsFile>& files,
                                                 const std::string& checkout);
// Keeps git from taking the replaced pointers for changes.
Result<> hide_lfs_files_from_git(const BareRepository& repository, const std::vector<std::string>& paths,
                                 const std::string& checkout);
void remove_unused_lfs_objects(const BareRepository& repository);

}  // namespace proctor
