#include "observe/access_log.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/encoding.hpp"

namespace proctor {
namespace {

std::string path_from_root(const std::string& path, const std::string& root) {
  if (root.empty()) {
    return path.empty() ? "." : path;
  }
  return std::filesystem::path("/" + path).lexically_relative("/" + root).string();
}

template <typename Value>
std::map<std::string, const Value*> keyed_from_root(const std::map<std::string, Value>& by_path,
                                                    const std::string& root) {
  std::map<std::string, const Value*> keyed;
  for (const auto& [path, value] : by_path) {
    keyed.emplace(path_from_root(path, root), &value);
  }
  return keyed;
}

}  // namespace

void AccessLog::note(const std::string& path, PathUse use, const FileFacts& facts) {
  using enum PathUse;
  Entry& entry = m_entries[path];
  const bool exists = facts.exists();
  if (use == replace || (!exists && (use == create || use == append))) {
    entry.missing = entry.missing || (use != replace && !entry.written);
    entry.written = true;
    entry.before_write = entry.before_write.value_or(facts);
    return;
  }
  // If the path is as it was before the processes wrote it, the write may have failed.
  const auto& before = entry.before_write;
  const bool is_own_work =
      before && (before->identity != facts.identity || before->changed_ns != facts.changed_ns);
  if (!exists) {
    entry.missing = entry.missing || (!is_own_work && !(entry.written && entry.read_at_change));
    return;
  }
  if (!is_own_work) {
    entry.read_at_change = entry.read_at_change.value_or(facts.changed_ns);
    entry.opened = entry.opened || use == open || use == update || use == append;
  }
  entry.written = entry.written || use == alter || use == update || use == append;
}

void AccessLog::note_listing(const std::string& folder, std::vector<std::string> names) {
  m_listed.emplace(folder, std::move(names));
}

void AccessLog::forget_examined(const std::string& path) {
  if (const auto found = m_entries.find(path);
      found != m_entries.end() && !found->second.opened && !found->second.written) {
    m_entries.erase(found);
  }
}

void AccessLog::add_doubt(std::string doubt) {
  if (m_doubt.empty()) {
    m_doubt = std::move(doubt);
  }
}

ObservedAccess AccessLog::summary(const std::string& root) const {
  if (has_doubt()) {
    return {.doubt = printable_line(m_doubt)};
  }
  ObservedAccess seen;
  // The agent's messages are JSON, which would change other names.
  const auto check_name = [&](const std::string& name) {
    if (seen.doubt.empty() && printable(name) != name) {
      seen.doubt = "it looked at '" + printable_line(name) + "', whose name is not plain UTF-8";
    }
  };
  const auto entries = keyed_from_root(m_entries, root);
  // The absence of its folder says all about such a path.
  const auto is_in_missing_folder = [&](const std::string& path) {
    const size_t slash = path.rfind('/');
    const auto folder = slash == std::string::npos ? entries.end() : entries.find(path.substr(0, slash));
    return folder != entries.end() && !folder->second->written && !folder->second->read_at_change &&
           folder->second->missing;
  };
  for (const auto& [path, entry] : entries) {
    if (path == "." || path == ".." || path.ends_with("/..") || is_in_missing_folder(path)) {
      continue;
    }
    check_name(path);
    if (entry->read_at_change) {
      seen.read.push_back(path);
      seen.changed_ns.push_back(*entry->read_at_change);
    }
    if (entry->read_at_change && !entry->opened) {
      seen.examined.push_back(path);
    }
    if (entry->missing) {
      seen.missing.push_back(path);
    }
    if (entry->written) {
      seen.written.push_back(path);
    }
  }
  for (const auto& [folder, names] : keyed_from_root(m_listed, root)) {
    std::ranges::for_each(*names, check_name);
    seen.listed.push_back(folder);
    seen.names.push_back(*names);
  }
  return seen.doubt.empty() ? seen : ObservedAccess{.doubt = seen.doubt};
}

}  // namespace proctor
