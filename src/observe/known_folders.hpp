#pragma once

#include <string>
#include <unordered_map>

#include "observe/path_resolver.hpp"

namespace proctor {

// Speeds up lookups of absolute paths, most of which end in a folder that an earlier one has reached.
class KnownFolders {
 public:
  KnownFolders(const FileView& files, const PathResolver& resolver) : m_files(files), m_resolver(resolver) {}

  // Like PathResolver::resolve, but the way may lack folders that an earlier result has had. The root must be
  // the same in every call.
  ResolvedPath resolve(PathLookup lookup);

 private:
  const FileView& m_files;
  const PathResolver& m_resolver;
  std::unordered_map<std::string, FilePlace> m_folders;  // by a path that led through no link
};

}  // namespace proctor
