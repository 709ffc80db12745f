#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/commits.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

using CommitByWaiver = std::map<const Waiver*, const FileCommit*>;

// Returns the commit that introduced each waiver. A commit that only moved or reworded the line does not
// count. A waiver that is not committed is left out.
CommitByWaiver introducing_commits(const FileHistory& history, const Waivers& waivers);

// For each of these waivers that the history once held, returns the latest commit that removed it. If a test
// is waived again for another reason, that counts as a different waiver.
CommitByWaiver removing_commits(const FileHistory& history, const std::vector<const Waiver*>& waivers);

}  // namespace proctor
