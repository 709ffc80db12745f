#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

// What one commit did to a file.
struct FileCommit {
  std::string id;
  WallTime written;
  std::string author;
  std::string subject;
  std::vector<std::string> added;
  std::vector<std::string> removed;
};

// Newest first.
using FileHistory = std::vector<FileCommit>;
using CommitByWaiver = std::map<const Waiver*, const FileCommit*>;

// The commit that first waived each test. Moving or rewording a line does not make it young again. A waiver
// that is not committed has none.
CommitByWaiver introducing_commits(const FileHistory& history, const Waivers& waivers);

// For each of these lines that the history once had, the latest commit that removed it. A test that is waived
// anew for another reason is not the old waiver.
CommitByWaiver removing_commits(const FileHistory& history, const std::vector<const Waiver*>& waivers);

}  // namespace proctor
