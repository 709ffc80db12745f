#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

// The real path of the top folder of the checkout that holds `folder`.
Result<std::string> checkout_top(const std::string& folder);

// The paths in a checkout's index, which says nothing about what is on disk. A submodule is one path.
class TrackedPaths {
 public:
  static Result<TrackedPaths> of(const std::string& top);

  // Sorted by bytes.
  const std::vector<std::string_view>& all() const { return m_paths; }
  bool has(std::string_view path) const;
  // `folder` ends in a slash.
  bool has_any_in(std::string_view folder) const;

 private:
  std::vector<char> m_text;  // unlike a short string, this stays in place when the object moves
  std::vector<std::string_view> m_paths;
};

// The tracked files at or below `paths`, also in submodules. All are relative to `folder`.
Result<std::vector<std::string>> tracked_files_in(const std::string& folder,
                                                  const std::vector<std::string>& paths);

// Asks one long-lived git which paths its ignore rules match. Git reads its settings when it starts, so it
// keeps answering after the checkout has been given to another user.
class IgnoreQuery {
 public:
  explicit IgnoreQuery(std::string top) : m_top(std::move(top)) {}
  IgnoreQuery(const IgnoreQuery&) = delete;
  IgnoreQuery& operator=(const IgnoreQuery&) = delete;
  ~IgnoreQuery() { stop(); }

  // `ask` starts git too, if it is not running.
  Result<> start();
  void stop();
  // The paths are relative to the top, and need not exist. Whether they are tracked plays no part.
  Result<std::vector<bool>> ask(const std::vector<std::string>& paths);

 private:
  Result<std::string> exchange(std::string_view question, size_t fields);

  std::string m_top;
  pid_t m_pid = 0;
  Descriptor m_socket;
};

}  // namespace proctor
