#pragma once

// The port through which the observer looks at files.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace proctor {

struct FileIdentity {
  uint64_t device = 0;
  uint64_t inode = 0;

  auto operator<=>(const FileIdentity&) const = default;
};

struct FileFacts {
  enum class Kind { missing, denied, unknown, file, folder, link, pipe, other };

  Kind kind = Kind::missing;
  FileIdentity identity;
  int64_t changed_ns = 0;

  bool operator==(const FileFacts&) const = default;
  bool exists() const { return kind >= Kind::file; }
};

class FileView {
 public:
  virtual ~FileView() = default;

  // Does not follow a link at the end of the path.
  virtual FileFacts examine(const std::string& path) const = 0;
  virtual FileFacts examine_target(const std::string& path) const = 0;
  // Empty if the link cannot be read.
  virtual std::string link_text(const std::string& path) const = 0;
  // True if the folder belongs to a proc file system.
  virtual bool is_proc(const std::string& folder) const = 0;
  // True if the program gives this user more rights, by its setuid or setgid bit or by its capabilities.
  virtual bool gives_privileges(const std::string& program, uid_t user) const = 0;
  // Sorted, and without "." and "..".
  virtual std::optional<std::vector<std::string>> names(const std::string& folder) const = 0;
};

const FileView& system_files();

}  // namespace proctor
