#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/commits.hpp"
#include "catalog/waivers.hpp"

namespace proctor {

using CommitByWaiver = std::map<const Waiver*, const FileCommit*>;

// The commit that first waived each test. Moving or rewording a line does not make it young again. A waiver
// that is not committed has none.
CommitByWaiver introducing_commits(const FileHistory& history, const Waivers& waivers);

// For each of these lines that the history once had, the latest commit that removed it. A test that is waived
// anew for another reason is not the old waiver.
CommitByWaiver removing_commits(const FileHistory& history, const std::vector<const Waiver*>& waivers);

}  // namespace proctor
