#pragma once

#include <optional>
#include <string>

#include "app/project.hpp"
#include "base/descriptor.hpp"
#include "base/text_file.hpp"
#include "waivers/history.hpp"

namespace proctor {

// A file that is missing counts as empty. Reports binary data and unresolved merge conflicts under `name`.
std::optional<TextFile> read_text_file(const std::string& path, const std::string& name,
                                       Diagnostics& diagnostics);

// The waive file's name in messages.
std::string waive_file_name(const Config& config);
// Where git tracks its text: from the project's root, behind any link.
std::string tracked_waive_file(const Project& project, const Config& config);

// The project as it stands once no other Proctor command is editing it. Until this is destroyed, the others
// wait.
struct WaiveEdit {
  Descriptor lock;
  Catalog catalog;
  std::string name;
  TextFile file;

  static std::optional<WaiveEdit> begin(const Project& project, Diagnostics& diagnostics);
  Result<> save(const Project& project) const;
};

// The waive file's commits up to HEAD. Outside git there are none; that, and a shallow clone, get a warning.
FileHistory waive_file_history(const Project& project, const Catalog& catalog, Diagnostics& diagnostics);

}  // namespace proctor
