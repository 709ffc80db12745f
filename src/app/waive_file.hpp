#pragma once

#include <optional>
#include <string>

#include "app/project.hpp"
#include "base/descriptor.hpp"
#include "base/text_file.hpp"
#include "waivers/history.hpp"

namespace proctor {

// A missing file counts as empty. Binary data and unresolved merge conflicts are errors, which call the file
// `name`.
std::optional<TextFile> read_text_file(const std::string& path, const std::string& name,
                                       Diagnostics& diagnostics);

// The waive file's name in messages.
std::string waive_file_name(const Config& config);
// The path under which git tracks the waive file's text. It is relative to the project's root, and symbolic
// links are resolved.
std::string tracked_waive_file(const Project& project, const Config& config);

Result<Descriptor> lock_waive_file(const Project& project);

// An edit of the waive file. `begin` locks the file and then reads the project. Other Proctor commands that
// edit the file wait until this object is destroyed.
struct WaiveEdit {
  Descriptor lock;
  Catalog catalog;
  std::string name;
  TextFile file;
  std::string original;  // the bytes that `begin` read

  static std::optional<WaiveEdit> begin(const Project& project, Diagnostics& diagnostics);
  // Fails if another program has changed the file since `begin`.
  Result<> save(const Project& project) const;
  // Saves the file unless this is a dry run, and lets other commands edit it.
  Result<> finish(const Project& project, bool dry_run);
};

// Returns the commits that changed the waive file, up to HEAD. Warns if git has no history of the file, or if
// the clone is shallow.
FileHistory waive_file_history(const Project& project, const Catalog& catalog, Diagnostics& diagnostics);

}  // namespace proctor
