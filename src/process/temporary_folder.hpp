#pragma once

#include <string>
#include <utility>

#include "base/result.hpp"

namespace proctor {

// A new, empty folder. It is deleted with all that it holds when this object is destroyed.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  // The name starts with `prefix`, a path. With `for_any_user`, a test in a sandbox can write to the folder.
  static Result<TemporaryFolder> create(const std::string& prefix, bool for_any_user);

  TemporaryFolder(TemporaryFolder&& other) noexcept : m_path(std::exchange(other.m_path, {})) {}
  TemporaryFolder& operator=(TemporaryFolder other) noexcept {
    std::swap(m_path, other.m_path);
    return *this;
  }
  ~TemporaryFolder();

  // Empty if there is no folder.
  const std::string& path() const { return m_path; }
  // Deletes the folder now if it holds nothing.
  void remove_if_empty();

 private:
  std::string m_path;
};

// The folder that TMPDIR names, or /tmp.
std::string system_temporary_folder();

}  // namespace proctor
