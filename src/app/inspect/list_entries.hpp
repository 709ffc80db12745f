#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "options/inspect_commands.hpp"

namespace proctor {

struct ListedEntry {
  std::string list;
  std::string file;
  Entry entry;
};

struct EntryListing {
  std::vector<ListedEntry> entries;
  // Set if there are no entries. The empty listing is still a result that a program can read.
  std::optional<UseCaseError> why_empty;
};

// The use case of `list`.
UseCaseResult<EntryListing> list_entries(const Project& project, const ListRequest& request,
                                         Diagnostics& diagnostics);

}  // namespace proctor
