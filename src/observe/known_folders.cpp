#include "observe/known_folders.hpp"

#include <utility>

namespace proctor {

ResolvedPath KnownFolders::resolve(PathLookup lookup) {
  constexpr size_t k_most_folders = 10'000;
  if (!lookup.text.starts_with('/') || lookup.text.ends_with('/')) {
    return m_resolver.resolve(lookup);
  }
  const std::string folder(lookup.text.substr(0, lookup.text.rfind('/')));
  // The ctime tells the folder from a later one that has got its inode.
  if (const auto known = m_folders.find(folder);
      known != m_folders.end() && m_files.examine(folder) == known->second.facts) {
    lookup.start = known->second;
    lookup.text.remove_prefix(folder.size() + 1);
    return m_resolver.resolve(lookup);
  }
  ResolvedPath resolved = m_resolver.resolve(lookup);
  if (resolved.is_complete && resolved.end.path == lookup.text && !folder.empty()) {
    if (m_folders.size() >= k_most_folders) {
      m_folders.clear();
    }
    lookup.text = folder;
    if (FilePlace place = m_resolver.resolve(lookup).end;
        place.is(FileFacts::Kind::folder) && place.path == folder) {
      m_folders.insert_or_assign(folder, std::move(place));
    }
  }
  return resolved;
}

}  // namespace proctor
