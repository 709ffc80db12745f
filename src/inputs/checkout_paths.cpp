#include "inputs/checkout_paths.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/file_replace.hpp"
#include "base/text.hpp"
#include "process/file_stamp.hpp"

namespace proctor {
namespace {

std::string_view without_final_slash(std::string_view path) {
  return path.substr(0, path.size() - (path.ends_with('/') ? 1 : 0));
}

std::string real_path_of(const std::string& path) {
  std::error_code error;
  return std::string(without_final_slash(std::filesystem::weakly_canonical(path, error).string()));
}

bool is_never_input(std::string_view path) {
  for (const std::string_view name : split(path, '/')) {
    if (name == ".git" || name.starts_with(k_draft_prefix) || is_python_cache_folder(name)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_python_cache_folder(std::string_view name) {
  return name == "__pycache__" || name == ".pytest_cache" || name.starts_with("pytest-cache-files-");
}

Result<CheckoutPaths> CheckoutPaths::open(const CheckoutOptions& options) {
  const std::string root = real_path_of(options.root);
  const auto top = checkout_top(options.root);
  if (!top) {
    return fail(top.error());
  }
  CheckoutPaths paths;
  paths.m_top = std::string(without_final_slash(*top)) + "/";
  const auto from_top = paths.from_absolute(root);
  if (!from_top) {
    return fail(ErrorKind::unavailable, "git's work tree does not hold " + root);
  }
  paths.m_root = from_top->empty() ? "" : *from_top + "/";
  paths.add_own_path(options.state);
  for (const std::string& path : options.own_paths) {
    paths.add_own_path(path);
  }
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {  // as in `proctor run > log.txt`
    paths.add_own_path(stream);
  }
  for (const std::string& output : options.outputs) {
    paths.m_outputs.push_back(paths.m_root + output);
  }
  return paths.add_repository("").map([&] { return std::move(paths); });
}

// A state folder that holds the project, as the server's does, must not hide it.
void CheckoutPaths::add_own_path(const std::string& path) {
  if (auto inside = from_absolute(real_path_of(path)); inside && !is_within(m_root, *inside)) {
    m_own_paths.push_back(std::move(*inside));
  }
}

std::optional<std::string> CheckoutPaths::from_absolute(const std::string& real_path) const {
  if (!(real_path + "/").starts_with(m_top)) {
    return std::nullopt;
  }
  return real_path.substr(std::min(m_top.size(), real_path.size()));
}

std::string CheckoutPaths::from_root(std::string_view path) const {
  if (m_root.starts_with(path) && (path.empty() || path.ends_with('/'))) {
    return "/";
  }
  std::string up;
  std::string_view shared = m_root;
  while (!path.starts_with(shared)) {
    shared.remove_suffix(1);
    shared = shared.substr(0, shared.rfind('/') + 1);
    up += "../";
  }
  return up.append(path.substr(shared.size()));
}

Result<> CheckoutPaths::add_repository(const std::string& folder) {
  auto ignored = std::make_unique<IgnoreQuery>(absolute(folder));
  return ignored->start()
      .and_then([&] { return TrackedPaths::of(absolute(folder)); })
      .map([&](TrackedPaths&& tracked) {
        m_repositories.emplace(folder, Repository{std::move(tracked), std::move(ignored)});
      });
}

void CheckoutPaths::release_repositories() {
  for (auto& [folder, repository] : m_repositories) {
    if (!folder.empty()) {
      repository.ignored->stop();
    }
  }
}

bool CheckoutPaths::is_written_by_run(std::string_view path) const {
  const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
  return std::ranges::any_of(m_own_paths, holds) || std::ranges::any_of(m_outputs, holds);
}

// Git looks at the disk to see whether a rule such as `build/` applies. For a folder that has gone, it is
// therefore asked about a file in it.
std::string CheckoutPaths::question_about(const std::string& path) const {
  if (path.ends_with('/') &&
      !S_ISDIR(stamp_of(absolute(without_final_slash(path))).value_or(FileStamp{}).mode)) {
    return path + "any-file";
  }
  return std::string(without_final_slash(path));
}

Result<std::vector<bool>> CheckoutPaths::which_count(const std::string& folder,
                                                     const std::vector<std::string>& paths) {
  auto owner = m_repositories.upper_bound(folder);
  while (!folder.starts_with((--owner)->first)) {
  }
  const size_t start = owner->first.size();
  const TrackedPaths& tracked = owner->second.tracked;
  // Most paths are tracked and come in order, so each is first compared with the one after the last match.
  auto expected = tracked.all().end();
  const auto is_tracked = [&](std::string_view path) {
    if (path.ends_with('/')) {
      return tracked.has_any_in(path) || tracked.has(without_final_slash(path));
    }
    if (expected == tracked.all().end() || *expected != path) {
      expected = std::ranges::lower_bound(tracked.all(), path);
    }
    const bool found = expected != tracked.all().end() && *expected == path;
    expected += found ? 1 : 0;
    return found;
  };
  std::vector<bool> counts(paths.size());
  std::vector<size_t> open;
  std::vector<std::string> questions;
  for (size_t index = 0; index < paths.size(); ++index) {
    const std::string& path = paths[index];
    if (is_tracked(std::string_view(path).substr(start))) {
      counts[index] = std::ranges::find(m_own_paths, path) == m_own_paths.end();
    } else if (!is_never_input(path) && !is_written_by_run(path)) {
      open.push_back(index);
      questions.push_back(question_about(path).substr(start));
    }
  }
  if (questions.empty()) {
    return counts;
  }
  return owner->second.ignored->ask(questions).map([&](const std::vector<bool>& ignored) {
    for (size_t index = 0; index < open.size(); ++index) {
      counts[open[index]] = !ignored[index];
    }
    return counts;
  });
}

}  // namespace proctor
