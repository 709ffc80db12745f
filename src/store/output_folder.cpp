#include "store/output_folder.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/digest.hpp"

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

void remove_unused_contents(const std::string& state) {
  for (const std::filesystem::path& content : digest_entries(shared_content_folder(state))) {
    if (std::error_code error; std::filesystem::hard_link_count(content, error) == 1) {
      std::filesystem::remove(content, error);
    }
  }
}

}  // namespace proctor
