#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// How merging a commit would change the working tree. Paths are relative to the root that was given.
struct MergePreview {
  // The new content of each file that would change. It is empty for a file that would be deleted.
  std::map<std::string, std::optional<std::string>> changed;
  std::vector<std::string> conflicts;  // these files are not in `changed`
};

// Merges `commit` as git would, and reports the files at or under `paths`. Uncommitted changes count.
// The checkout and its repository stay as they are; `scratch` is a folder for what git has to write. This
// needs git 2.38.
Result<MergePreview> preview_merge(const std::string& root, const std::string& commit,
                                   const std::vector<std::string>& paths, const std::string& scratch);

}  // namespace proctor
