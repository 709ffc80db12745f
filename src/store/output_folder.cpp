#include "store/output_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

std::string run_output_folder(const std::string& state, RunId run) {
  return fmt::format("{}/step-outputs/{}", state, run);
}

// Lists the entries that are named by a digest.
std::vector<std::filesystem::path> digest_entries(const std::string& folder) {
  constexpr size_t k_digits = 64;
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const std::string name = it->path().filename().string();
    if (name.size() == k_digits && name.find_first_not_of("0123456789abcdef") == std::string::npos) {
      paths.push_back(it->path());
    }
  }
  return paths;
}

std::vector<RunId> runs_with_outputs(const std::string& state) {
  std::vector<RunId> runs;
  std::error_code error;
  for (std::filesystem::directory_iterator it(state + "/step-outputs", error), end; !error && it != end;
       it.increment(error)) {
    if (const auto run = parse_integer(it->path().filename().string())) {
      runs.push_back(*run);
    }
  }
  std::ranges::sort(runs);
  return runs;
}

// Returns true if it deleted any. A copy that cannot be deleted now goes when its run is pruned.
bool remove_copies_if(const std::string& state, RunId run, const auto& is_unwanted) {
  bool has_removed = false;
  std::error_code ignored;
  for (const std::filesystem::path& step : digest_entries(run_output_folder(state, run))) {
    if (is_unwanted(step.string())) {
      std::filesystem::remove_all(step, ignored);
      has_removed = true;
    }
  }
  if (has_removed) {
    std::filesystem::remove(run_output_folder(state, run), ignored);
  }
  return has_removed;
}

}  // namespace

std::string step_output_folder(const std::string& state, RunId run, const std::string& fingerprint) {
  return run_output_folder(state, run) + "/" + sha256(fingerprint);
}

std::string shared_content_folder(const std::string& state) {
  return state + "/step-outputs/shared";
}

void remove_step_outputs(const std::string& state, const std::vector<RunId>& runs) {
  bool has_removed = false;
  for (const RunId run : runs) {
    for (const std::filesystem::path& step : digest_entries(run_output_folder(state, run))) {
      std::filesystem::remove_all(step);
      has_removed = true;
    }
    std::error_code not_empty;
    std::filesystem::remove(run_output_folder(state, run), not_empty);
  }
  if (has_removed) {
    remove_unused_contents(state);
  }
}

Result<> set_output_expiry(const std::string& step_folder, WallTime expiry) {
  return write_file_atomically(step_folder + "/expires", std::to_string(expiry.time_since_epoch().count()));
}

void remove_expired_outputs(const std::string& state, WallTime now) {
  const auto has_expired = [&](const std::string& step) {
    const auto expiry = parse_integer(read_file(step + "/expires").value_or(""));
    return expiry && *expiry <= now.time_since_epoch().count();
  };
  bool has_removed = false;
  for (const RunId run : runs_with_outputs(state)) {
    has_removed = remove_copies_if(state, run, has_expired) || has_removed;
  }
  if (has_removed) {
    remove_unused_contents(state);
  }
}

std::uintmax_t space_to_leave_free(const std::string& state) {
  constexpr std::uintmax_t k_most_bytes = std::uintmax_t{10} << 30U;
  constexpr std::uintmax_t k_parts = 20;
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(state, error);
  return error ? 0 : std::min(disk.capacity / k_parts, k_most_bytes);
}

void make_room_for_outputs(const std::string& state, RunId run, std::uintmax_t free_bytes) {
  for (const RunId older : runs_with_outputs(state)) {
    if (std::error_code error; older >= run || std::filesystem::space(state, error).available >= free_bytes) {
      return;
    }
    if (remove_copies_if(state, older, [](const std::string& /*step*/) { return true; })) {
      remove_unused_contents(state);
    }
  }
}

void remove_unused_contents(const std::string& state) {
  for (const std::filesystem::path& content : digest_entries(shared_content_folder(state))) {
    if (std::error_code error; std::filesystem::hard_link_count(content, error) == 1) {
      std::filesystem::remove(content, error);
    }
  }
}

}  // namespace proctor
