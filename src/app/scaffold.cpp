#include "app/scaffold.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/files.hpp"
#include "catalog/config.hpp"

namespace proctor {

void check_scaffold(const Scaffold& scaffold, bool overwrite, Diagnostics& diagnostics) {
  for (const auto& [name, text] : scaffold.files) {
    const std::string path = scaffold.root + "/" + name;
    std::error_code error;
    if (!overwrite && name != k_import_record &&
        std::filesystem::exists(std::filesystem::symlink_status(path, error))) {
      diagnostics.error({name},
                        "exists already, so nothing was written; move it away, or replace it with --force");
    } else if (const auto writable = check_writable(path); !writable) {
      diagnostics.error({}, writable.error().message, writable.error().kind);
    }
  }
}

void write_scaffold(const Scaffold& scaffold, Diagnostics& diagnostics) {
  std::vector<std::pair<std::string, std::string>> files(scaffold.files.begin(), scaffold.files.end());
  std::ranges::stable_partition(files, [](const auto& file) { return file.first != k_config_file; });
  std::ranges::stable_partition(files, [](const auto& file) { return file.first != k_import_record; });
  for (const std::string& name : scaffold.removed) {
    std::error_code error;
    if (std::filesystem::remove(scaffold.root + "/" + name, error); error) {
      diagnostics.error({name}, "cannot be deleted: " + error.message());
      return;
    }
  }
  for (const auto& [name, text] : files) {
    if (const auto written = write_file_atomically(scaffold.root + "/" + name, text); !written) {
      diagnostics.error({}, written.error().message, written.error().kind);
      return;
    }
  }
}

}  // namespace proctor
