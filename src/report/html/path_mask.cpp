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
  return (end == text.size() || !is_part_of_file_name(text[end])) && (!follows_name || path.rfind('/') != 0);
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

// A text that was shortened has "..." in place of its middle, which may have held a part of the folder's
// path. What is left on either side is removed if it still has a slash between two names.
void remove_cut_path(std::string& text, std::string_view folder) {
  constexpr std::string_view k_gap = "...";
  const size_t first_slash = folder.find('/', 1);
  if (first_slash == std::string_view::npos) {
    return;
  }
  for (size_t gap = text.find(k_gap); gap != std::string::npos;) {
    size_t head = folder.size() - 1;
    while (head > first_slash && !std::string_view(text).substr(0, gap).ends_with(folder.substr(0, head))) {
      --head;
    }
    if (head > first_slash) {
      gap -= head;
      text.erase(gap, head);
    }
    const size_t after = std::min(text.find_first_not_of('.', gap), text.size());
    for (size_t start = 1; start < folder.rfind('/'); ++start) {
      if (std::string_view(text).substr(after).starts_with(folder.substr(start))) {
        text.erase(after, folder.size() - start);
        break;
      }
    }
    gap = text.find(k_gap, after);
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
  if (text.find('/') == std::string::npos) {
    return;
  }
  for (const auto& [path, shown] : m_replacements) {
    replace_path(text, path, shown);
  }
  for (const auto& [path, shown] : m_replacements) {
    if (shown == ".") {
      remove_cut_path(text, path);
    }
  }
}

}  // namespace proctor
