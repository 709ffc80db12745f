#include "app/typed_paths.hpp"

#include <filesystem>

namespace proctor {

PathContext path_context(const Project& project) {
  PathContext context{.root = project.root};
  context.real_path = [project](const std::string& path) -> std::optional<std::string> {
    std::error_code error;
    const auto real = std::filesystem::canonical(path, error);
    return error || !project.may_reach(path) ? std::nullopt : std::optional(real.string());
  };
  if (project.untrusted) {
    return context;
  }
  std::error_code error;
  const auto here = std::filesystem::current_path(error);
  context.starts.push_back(error ? project.root : here.string());
  for (std::filesystem::path folder = project.root; folder.has_relative_path();
       folder = folder.parent_path()) {
    if (std::filesystem::exists(folder / ".git", error)) {
      context.starts.push_back(folder.string());
      break;
    }
  }
  return context;
}

}  // namespace proctor
