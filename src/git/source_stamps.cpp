#include "git/source_stamps.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

std::string stamp_of(const std::string& path) {
  struct stat file {};
  if (::lstat(path.c_str(), &file) != 0 || S_ISDIR(file.st_mode)) {
    return "";
  }
  return fmt::format("{} {} {} {}", file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

}  // namespace

SourceStamps::SourceStamps(std::string root, const std::vector<std::string>& outputs)
    : m_root(std::move(root)) {
  // `run_git` makes pathspecs literal, and ":/" stands for the whole checkout only if they are not.
  const Command list{{"--no-literal-pathspecs", "ls-files", "-z", "--cached", "--others",
                      "--exclude-standard", "--exclude=__pycache__/", "--exclude=.pytest_cache/", ":/"},
                     m_root};
  const auto listed = run_git(list, Seconds(120));
  if (!listed) {
    m_error = Error{ErrorKind::unavailable, "git ls-files failed: " + listed.error().message};
    return;
  }
  for (const std::string_view name : split(*listed, '\0')) {
    const std::string path = (std::filesystem::path(m_root) / name).lexically_normal().string();
    const auto holds = [&](const std::string& output) { return (path + "/").starts_with(output + "/"); };
    if (!name.empty() && std::ranges::none_of(outputs, holds)) {
      m_files.emplace_back(name, stamp_of(path));
    }
  }
}

std::optional<std::string> SourceStamps::first_change() const {
  const auto changed = std::ranges::find_if(
      m_files, [&](const auto& file) { return stamp_of(m_root + "/" + file.first) != file.second; });
  return changed == m_files.end() ? std::nullopt : std::optional(changed->first);
}

}  // namespace proctor
