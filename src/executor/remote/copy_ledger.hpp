#pragma once

// Decides which files of the workspace travel.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "executor/link/file_tree.hpp"
#include "record/observation.hpp"

namespace proctor {

// The stamps that a file had on both sides when it travelled. Every write changes a stamp, so a file that
// still has both is still the same on both sides.
struct CopiedFile {
  FileStamp here;
  FileStamp there;  // empty once the host is known to have changed it

  bool operator==(const CopiedFile&) const = default;
};

using CopyLedger = std::map<std::string, CopiedFile>;

std::string encode_ledger(const CopyLedger& ledger);
// What cannot be read is left out, and so travels again.
CopyLedger decode_ledger(std::string_view text);

struct CopyPlan {
  std::vector<std::string> removed;  // each comes before its folder
  std::vector<std::string> copied;   // each comes after its folder
};

// For a workspace that an earlier run has used. Forgets what has changed there, and returns the paths to
// remove.
std::vector<std::string> plan_reset(CopyLedger& ledger, const FileListing& here, const FileListing& there);
// What has changed here. The host's own changes are left alone.
CopyPlan plan_upload(const CopyLedger& ledger, const FileListing& here);
// What has changed at or below `paths` there. An empty path is the whole workspace.
CopyPlan plan_download(const CopyLedger& ledger, const FileListing& there,
                       const std::vector<std::string>& paths);

// True if the file with the stamp `here` is not what was last sent or received under that path. A new time of
// change alone does not count.
bool is_edited_here(const CopyLedger& ledger, const std::string& path, FileStamp here);

// Gives each file that was read the time of change of its original here. A file that was not as it had been
// sent gets a time that no file has. `root` is the project's root within the workspace, and may be empty.
void translate_observation(ObservedAccess& observation, const CopyLedger& ledger, const std::string& root);

}  // namespace proctor
