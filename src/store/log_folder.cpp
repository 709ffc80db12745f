#include "store/log_folder.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "record/attempt.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// Replaces each run of digits by one 0.
std::string name_shape(const std::string& name) {
  std::string shape;
  for (const char c : name) {
    if (!is_digit(c) || !shape.ends_with('0')) {
      shape += is_digit(c) ? '0' : c;
    }
  }
  return shape;
}

bool is_made_by_a_run(const fs::directory_entry& entry) {
  constexpr std::string_view k_ranks = "ranks-";
  constexpr size_t k_token_length = 32;
  // The logs of attempts, and of the checks that a cluster's job starts with.
  constexpr std::array k_log_shapes{"0.0-*.0.log", "job-0-preflight.log"};
  const std::string name = entry.path().filename();
  if (fs::is_directory(entry.symlink_status())) {
    return name == ".exchange" || wildcard_match(artifact_folder("0.0-*.0.log"), name_shape(name)) ||
           name_shape(name) == artifact_folder("job-0-preflight.log") ||
           (name.starts_with(k_ranks) && name.size() == k_ranks.size() + k_token_length);
  }
  const std::string shape = name_shape(name);
  return name == k_alive_file || std::ranges::any_of(k_log_shapes, [&](const char* pattern) {
           return wildcard_match(pattern, shape);
         });
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator first(folder, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    throw fs::filesystem_error("cannot list a folder of logs", folder, error);
  }
  return {first, fs::directory_iterator()};
}

}  // namespace

bool is_free_for_logs(const fs::path& folder) {
  const fs::file_status status = fs::symlink_status(folder);
  std::error_code unreadable;
  return !fs::exists(status) || (fs::is_directory(status) && fs::exists(folder / k_alive_file, unreadable) &&
                                 std::ranges::all_of(entries_of(folder), is_made_by_a_run));
}

void remove_logs(const fs::path& folder) {
  if (!fs::is_directory(fs::symlink_status(folder))) {
    return;
  }
  for (const fs::directory_entry& entry : entries_of(folder)) {
    if (is_made_by_a_run(entry)) {
      fs::remove_all(entry.path());
    }
  }
  std::error_code not_empty;
  fs::remove(folder, not_empty);
}

}  // namespace proctor
