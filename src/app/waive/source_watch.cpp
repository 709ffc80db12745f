#include "app/waive/source_watch.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "git/lineage.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

std::string stamp_behind_links(const std::string& path) {
  struct stat file {};
  return ::stat(path.c_str(), &file) != 0 ? ""
                                          : fmt::format("{} {} {} {}", file.st_ino, file.st_size,
                                                        file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

}  // namespace

Result<SourceWatch> SourceWatch::begin(const Project& project, const Config& config) {
  SourceWatch watch;
  watch.m_root = project.root;
  watch.m_outputs = {project.state, project.path(config.operator_settings.cluster.journals)};
  // Standard output and standard error may be redirected to files in the project.
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    std::error_code error;
    if (const fs::path file = fs::canonical(stream, error); !error) {
      watch.m_outputs.push_back(file);
    }
  }
  auto sources = source_state(project.root, watch.m_outputs);
  if (!sources) {
    return fail(sources.error());
  }
  watch.m_sources = std::move(*sources);
  watch.m_branch = current_branch(project.root);
  if (watch.m_sources.commit.empty()) {
    watch.stamp_all_files();
  } else if (const auto& error = watch.m_source_stamps.emplace(project.root, watch.m_outputs).error()) {
    return fail(*error);
  }
  const std::string waives = project.path(config.project.waives.path);
  watch.m_stamps[waives] = stamp_behind_links(waives);
  return watch;
}

void SourceWatch::stamp_all_files() {
  std::error_code error;
  for (fs::recursive_directory_iterator it(m_root, fs::directory_options::skip_permission_denied, error), end;
       !error && it != end; it.increment(error)) {
    const std::string name = it->path().filename();
    std::error_code ignored;
    if (name == ".git" || name == "__pycache__" || name == ".pytest_cache" ||
        std::ranges::count(m_outputs, it->path().string()) > 0) {
      it.disable_recursion_pending();
    } else if (it->is_regular_file(ignored)) {
      m_stamps[it->path()] = stamp_behind_links(it->path());
    }
  }
}

std::optional<std::string> SourceWatch::first_change() const {
  const auto now = source_state(m_root, m_outputs);
  if (!now || now->commit != m_sources.commit) {
    return "the commit";
  }
  if (current_branch(m_root) != m_branch) {
    return "the branch";
  }
  for (const auto& [path, stamp] : m_stamps) {
    if (stamp_behind_links(path) != stamp) {
      return fs::path(path).lexically_relative(m_root).string();
    }
  }
  if (auto file = m_source_stamps ? m_source_stamps->first_change() : std::nullopt) {
    return file;
  }
  if (now->tracked_changes != m_sources.tracked_changes) {
    return "a tracked file";
  }
  if (now->untracked_files != m_sources.untracked_files) {
    return "the set of files that git neither tracks nor ignores";
  }
  return std::nullopt;
}

}  // namespace proctor
