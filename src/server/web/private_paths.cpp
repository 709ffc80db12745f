#include "server/web/private_paths.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/text.hpp"
#include "server/checkout/run_workspace.hpp"
#include "server/checkout/workspace.hpp"

namespace proctor {
namespace {

// Each costs a search of every text that has a slash.
constexpr int k_most_masked_checkouts = 32;

void add_spellings(std::vector<std::string>& paths, const std::string& path) {
  if (!path.starts_with('/')) {
    return;
  }
  paths.push_back(path);
  std::error_code error;
  if (const std::string real = std::filesystem::weakly_canonical(path, error).string();
      !error && real != path) {
    paths.push_back(real);
  }
}

// Turns "STORE/runs/7/" into "URL/runs/7/logs/". No address passes through the mask, since it may start like
// a path.
std::string masked_json(const std::string& json, const ServerConfig& config) {
  const PathMask mask;
  const std::string stores = config.private_folder() + "/stores/";
  std::string masked;
  size_t done = 0;
  const auto add_masked = [&](size_t end) {
    std::string piece = json.substr(done, end - done);
    mask.hide_in(piece);
    masked += piece;
  };
  for (size_t at = json.find(stores); at != std::string::npos; at = json.find(stores, at + 1)) {
    const size_t start = at + stores.size();
    const auto parts =
        split(std::string_view(json).substr(start, json.find_first_of("\" \\", start) - start), '/');
    if (at >= done && parts.size() > 4 && parts[2] == "runs" && parse_integer(parts[3])) {
      add_masked(at);
      masked.append(config.public_url).append("/runs/").append(parts[3]).append("/logs/");
      done = static_cast<size_t>(parts[4].data() - json.data());
    }
  }
  add_masked(json.size());
  return masked;
}

}  // namespace

PrivatePaths private_paths_of(const ServerConfig& config, const std::string& config_file) {
  PrivatePaths paths;
  add_spellings(paths.folders, config.state);
  add_spellings(paths.folders, config.workspace);
  // A test's path then reads the same on every page, whichever workspace its run had.
  for (int number = 1; number <= std::min(config.limits.runs, k_most_masked_checkouts); ++number) {
    add_spellings(paths.folders, checkout_in(fixed_workspace(config, number)));
  }
  for (const Repository& repository : config.repositories) {
    add_spellings(paths.folders, replace_all(repository.clone_url, "file://", ""));
  }
  add_spellings(paths.files, config_file);
  add_spellings(paths.files, config.inventory.value_or(""));
  // A folder that the wrapper names, such as /usr, is one that the tests share with any machine.
  for (const std::string& word : config.tests.wrapper) {
    if (std::error_code ignored; std::filesystem::is_regular_file(word, ignored)) {
      add_spellings(paths.files, word);
    }
  }
  std::error_code unknown;
  if (const auto program = std::filesystem::read_symlink("/proc/self/exe", unknown); !unknown) {
    add_spellings(paths.files, program.string());
    add_spellings(paths.files, (program.parent_path() / "proctor-agent").string());
  }
  return paths;
}

WebResponse without_private_paths(WebResponse response, const ServerConfig& config) {
  if (response.type.starts_with("application/json")) {
    response.body = masked_json(response.body, config);
  } else if (response.type.starts_with("text/plain")) {
    PathMask().hide_in(response.body);
    response.edit_lines = [mask = PathMask()](std::string& lines) { mask.hide_in(lines); };
  }
  return response;
}

}  // namespace proctor
