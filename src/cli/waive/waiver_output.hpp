#pragma once

// The output that several `waive` commands share.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/waive/test_changes.hpp"
#include "base/commits.hpp"
#include "base/json.hpp"

namespace proctor {

Json waivers_json(const std::vector<Waiver>& waivers);
// Returns null if there is no commit.
Json commit_json(const std::optional<FileCommit>& commit);
Json test_changes_json(const std::vector<TestChange>& changes);

// Returns a line for each waiver, such as "Added waives.txt:3: ...".
std::string format_edited_lines(std::string_view verb, const std::vector<Waiver>& waivers);
// Says which tests stop or start running, and in which stages.
std::string format_test_changes(const std::vector<TestChange>& changes);

}  // namespace proctor
