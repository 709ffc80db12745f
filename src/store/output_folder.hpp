#pragma once

// The kept outputs of a step are one folder, with a manifest and a file for each content, named by its
// digest. Those files are hard links into a shared folder, so a content that many runs made is stored once.

#include <string>
#include <vector>

#include "record/ids.hpp"

namespace proctor {

std::string step_output_folder(const std::string& state, RunId run, const std::string& fingerprint);
std::string shared_content_folder(const std::string& state);

// Deletes the outputs that these runs kept, and the contents that no other run has. Other people's files
// stay. Throws std::filesystem::filesystem_error.
void remove_step_outputs(const std::string& state, const std::vector<RunId>& runs);
void remove_unused_contents(const std::string& state);

}  // namespace proctor
