#include "evidence/observed_path.hpp"

namespace proctor {

bool is_root_or_above(std::string_view path) {
  return path == "." || path == ".." || path.ends_with("/..");
}

std::string parent_path(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::string path_in_folder(const std::string& folder, const std::string& name) {
  return folder == "." ? name : folder + "/" + name;
}

bool is_at_or_below(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace proctor
