#include "report/html/path_mask.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "base/text.hpp"

namespace proctor {
namespace {

PrivatePaths& server_paths() {
  static PrivatePaths paths;
  return paths;
}

bool is_part_of_file_name(char c) {
  return is_alphanumeric(c) || c == '_' || c == '-';
}

// A folder at the top, such as /data, is also the end of many other paths and addresses. Any longer path is
// hidden whatever precedes it, as in "-I/srv/ci".
bool stands_for_path(const std::string& text, size_t at, const std::string& path) {
  const size_t end = at + path.size();
  const bool follows_escape = at > 1 && text[at - 2] == '\\';  // a line break, in JSON
  const bool follows_name =
      at > 0 && (is_part_of_file_name(text[at - 1]) || text[at - 1] == '.') && !follows_escape;
  return (end == text.size() || !is_part_of_file_name(text[end])) && !(follows_name && path.rfind('/') == 0);
}

void replace_path(std::string& text, const std::string& path, const std::string& shown) {
  std::string masked;
  size_t done = 0;
  for (size_t at = text.find(path); at != std::string::npos; at = text.find(path, std::max(at + 1, done))) {
    if (stands_for_path(text, at, path)) {
      masked.append(text, done, at - done).append(shown);
      done = at + path.size();
    }
  }
  if (done > 0) {
    text = std::move(masked.append(text, done));
  }
}

}  // namespace

void set_server_paths(PrivatePaths paths) {
  server_paths() = std::move(paths);
}

PathMask::PathMask(const std::vector<std::string>& more_folders) {
  const PrivatePaths& server = server_paths();
  for (const auto* folders : {&more_folders, &server.folders}) {
    for (const std::string& folder : *folders) {
      add(folder.substr(0, folder.find_last_not_of('/') + 1), ".");
    }
  }
  for (const std::string& file : server.files) {
    add(file, file.substr(file.rfind('/') + 1));
  }
  std::ranges::stable_sort(m_replacements, std::greater<>(),
                           [](const auto& pair) { return pair.first.size(); });
}

void PathMask::add(std::string path, std::string shown) {
  if (path.size() > 1 && path.front() == '/') {
    m_replacements.emplace_back(std::move(path), std::move(shown));
  }
}

void PathMask::hide_in(std::string& text) const {
  for (const auto& [path, shown] : m_replacements) {
    replace_path(text, path, shown);
  }
}

}  // namespace proctor
