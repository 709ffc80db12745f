#pragma once

// The store may be in a folder that also holds other people's files, even under `runs`. These functions tell
// Proctor's files from those by their names, which every release has given alike.

#include <filesystem>

namespace proctor {

// Every run's log folder has this file from the start. It marks the folder as Proctor's.
inline constexpr const char* k_alive_file = ".alive";

// True if nothing has this path, or if it is a run's log folder with nothing but Proctor's files in it.
bool is_free_for_logs(const std::filesystem::path& folder);

// Deletes Proctor's files in the folder, and the folder too if it is then empty. A link to a folder is left
// alone. Throws std::filesystem::filesystem_error.
void remove_logs(const std::filesystem::path& folder);

}  // namespace proctor
