#include "observe/path_resolver.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr int k_most_links_followed = 40;  // as in the kernel

// Removes the first name from `rest`, with the slashes before it. Returns an empty text if there is none.
std::string take_first_name(std::string& rest) {
  const size_t start = std::min(rest.find_first_not_of('/'), rest.size());
  const size_t end = std::min(rest.find('/', start), rest.size());
  std::string name = rest.substr(start, end - start);
  rest.erase(0, end);
  return name;
}

std::string joined_path(const std::string& folder, std::string_view name) {
  std::string path = folder;
  if (!path.empty() && path.back() != '/') {
    path += '/';
  }
  return path.append(name);
}

// If a process makes the missing folder, it still depends on the absence of what it sought there.
void add_sought(ResolvedPath& resolved, std::string rest) {
  FilePlace place = resolved.end;
  if (!place.inside || !place.is(FileFacts::Kind::missing)) {
    return;
  }
  for (std::string name; !(name = take_first_name(rest)).empty() && name != "..";) {
    if (name != ".") {
      place = {joined_path(place.path, name), joined_path(*place.inside, name)};
      resolved.way.push_back(place);
    }
  }
}

}  // namespace

PathResolver::PathResolver(const FileView& files, std::string top)
    : m_files(files), m_top(std::move(top)), m_top_identity(files.examine(m_top).identity) {}

FilePlace PathResolver::place(std::string path, std::optional<std::string> inside) const {
  const FileFacts facts = m_files.examine(path);
  if (facts.kind == FileFacts::Kind::folder && facts.identity == m_top_identity) {
    inside = "";
  }
  return {std::move(path), std::move(inside), facts};
}

FilePlace PathResolver::child(const FilePlace& folder, std::string_view name) const {
  if (name.size() > NAME_MAX) {
    return {};  // no file can have such a name
  }
  return place(joined_path(folder.path, name),
               folder.inside ? std::optional(joined_path(*folder.inside, name)) : std::nullopt);
}

FilePlace PathResolver::parent(const FilePlace& folder) const {
  std::optional<std::string> inside;
  if (folder.inside && !folder.inside->empty()) {
    const size_t slash = folder.inside->rfind('/');
    inside = folder.inside->substr(0, slash == std::string::npos ? 0 : slash);
  }
  return place(joined_path(folder.path, ".."), std::move(inside));
}

std::optional<size_t> PathResolver::depth_below_top(const FilePlace& folder) const {
  std::string path = folder.path;
  FileIdentity identity = folder.facts.identity;
  for (size_t depth = 0;; ++depth) {
    if (identity == m_top_identity) {
      return depth;
    }
    const FileFacts above = m_files.examine(path += "/..");
    if (!above.exists() || std::exchange(identity, above.identity) == above.identity) {
      return std::nullopt;
    }
  }
}

FilePlace PathResolver::behind_proc_link(const std::string& link) const {
  FilePlace found{link, std::nullopt, m_files.examine_target(link)};
  if (!found.is(FileFacts::Kind::folder) && !found.is(FileFacts::Kind::file)) {
    return found;
  }
  // The text is the path in the process's own mounts, and may name a file that has been removed.
  const std::string text = m_files.link_text(link);
  if (text.starts_with(m_top + "/") && m_files.examine(text).identity == found.facts.identity) {
    found.inside = text.substr(m_top.size() + 1);
  } else if (const auto depth = found.is(FileFacts::Kind::folder) ? depth_below_top(found) : std::nullopt) {
    const auto names = split(text, '/');
    if (names.size() <= *depth) {
      return {link, std::nullopt, {FileFacts::Kind::unknown}};
    }
    found.inside = join({names.end() - static_cast<std::ptrdiff_t>(*depth), names.end()}, "/");
  }
  return found;
}

ResolvedPath PathResolver::resolve(const PathLookup& lookup) const {
  ResolvedPath resolved{.end = lookup.text.starts_with('/') ? lookup.root : lookup.start};
  FilePlace& here = resolved.end;
  const auto pass = [&](const FilePlace& passed) {
    if (passed.inside) {
      resolved.way.push_back(passed);
    }
  };
  std::string rest(lookup.text);
  int links = 0;
  for (std::string name; !(name = take_first_name(rest)).empty();) {
    if (!here.is(FileFacts::Kind::folder)) {
      add_sought(resolved, name + rest);
      resolved.is_complete = false;
      break;
    }
    if (name == "." || (name == ".." && here.facts.identity == lookup.root.facts.identity)) {
      continue;
    }
    pass(here);
    FilePlace next = name == ".." ? parent(here) : child(here, name);
    // A final slash makes the kernel follow the link in any case.
    if (!next.is(FileFacts::Kind::link) || (rest.empty() && !lookup.follows_last_link)) {
      here = std::move(next);
      continue;
    }
    const std::string target = m_files.link_text(next.path);
    const bool is_in_proc = m_files.is_proc(here.path);
    if (is_in_proc && (name == "self" || name == "thread-self")) {
      here = place(lookup.self, std::nullopt);
    } else if (is_in_proc && !target.starts_with("self/")) {
      here = behind_proc_link(next.path);
    } else if (++links > k_most_links_followed || target.empty()) {
      here = std::move(next);
      resolved.is_complete = false;
      break;
    } else {
      pass(next);
      rest.insert(0, target);
      if (target.starts_with('/')) {
        here = lookup.root;
      }
    }
  }
  return resolved;
}

}  // namespace proctor
