#pragma once

// The kept outputs of a step are one folder, with a manifest and a file for each content, named by its
// digest. Those files are hard links into a shared folder, so a content that many runs made is stored once.

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "record/ids.hpp"

namespace proctor {

std::string step_output_folder(const std::string& state, RunId run, const std::string& fingerprint);
std::string shared_content_folder(const std::string& state);

// Deletes the outputs that these runs kept, and the contents that no other run has. Other people's files
// stay. Throws std::filesystem::filesystem_error.
void remove_step_outputs(const std::string& state, const std::vector<RunId>& runs);
void remove_unused_contents(const std::string& state);

// Each copy has its own expiry, because the projects and pull requests of one store may differ in
// `reuse_days`.
Result<> set_output_expiry(const std::string& step_folder, WallTime expiry);
void remove_expired_outputs(const std::string& state, WallTime now);

// A twentieth of the store's disk, and at most 10 GiB.
std::uintmax_t space_to_leave_free(const std::string& state);
// Deletes the outputs of runs before this one, the oldest first, until so many bytes are free.
void make_room_for_outputs(const std::string& state, RunId run, std::uintmax_t free_bytes);

}  // namespace proctor
