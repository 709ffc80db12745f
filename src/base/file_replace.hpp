#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

// Starts the name of a file that Proctor is writing, until it gets its real name.
inline constexpr std::string_view k_draft_prefix = ".proctor-draft-";

// These functions follow symbolic links, and those that write create missing folders. If they fail, the file
// stays as it was.

// Puts a new regular file in the place of `path`. It gets the old file's permissions, and its owner and group
// as far as this user may give them.
Result<> replace_file(const std::string& path, std::string_view content);

// Makes other edits of this file wait for as long as the descriptor is open, by whatever path they name it.
// The lock is on the file, or on its folder while it does not exist. It holds until the file is saved.
Result<Descriptor> lock_for_edit(const std::string& path);

// Saves an edit of a file that held `expected` when it was read. A missing file counts as empty. The error's
// kind is `conflict` if another program has changed the file since, or is writing it. The file keeps its
// owner, group, permissions, extended attributes and hard links. It is replaced atomically where a new file
// can keep all of those, and is otherwise overwritten in place.
Result<> save_edited_file(const std::string& path, std::string_view expected, std::string_view content);

}  // namespace proctor
