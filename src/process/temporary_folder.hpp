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
  // True if `create` was given this prefix.
  bool has_prefix(const std::string& prefix) const;
  // If the folder is private and empty, this gives it a new name and returns true. It is then as good as a
  // new one, and on ext4 that is several times faster than deleting it and making another.
  bool renew();

 private:
  std::string m_path;
};

// The folder that TMPDIR names, or /tmp.
std::string system_temporary_folder();

}  // namespace proctor
