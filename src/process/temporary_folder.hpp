#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

// A new, empty folder. It is deleted with all that it holds when this object is destroyed.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  // The name starts with `prefix`, a path. With `for_any_user`, a test in a sandbox can write to the folder.
  static Result<TemporaryFolder> create(const std::string& prefix, bool for_any_user);

  TemporaryFolder(TemporaryFolder&& other) noexcept
      : m_path(std::exchange(other.m_path, {})), m_open(std::move(other.m_open)), m_inode(other.m_inode) {}
  TemporaryFolder& operator=(TemporaryFolder other) noexcept {
    std::swap(m_path, other.m_path);
    std::swap(m_open, other.m_open);
    std::swap(m_inode, other.m_inode);
    return *this;
  }
  ~TemporaryFolder();

  // Empty if there is no folder.
  const std::string& path() const { return m_path; }
  // True if `create` was given this prefix.
  bool has_prefix(const std::string& prefix) const;
  // True if the folder is still there, private and empty. On ext4, using such a folder again is several times
  // faster than deleting it and making another.
  bool is_unused();
  // Gives the folder a new name, so that nothing reaches it through the old one. Returns false if that fails.
  bool rename();

 private:
  std::string m_path;
  Descriptor m_open;  // keeps the inode's number from being used again
  ino_t m_inode = 0;
};

// The folder that TMPDIR names, or /tmp.
std::string system_temporary_folder();

}  // namespace proctor
