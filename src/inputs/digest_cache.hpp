#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "evidence/input_files.hpp"
#include "inputs/checkout.hpp"
#include "process/file_stamp.hpp"

namespace proctor {

FileDigest digest_of_text(std::string_view text);
std::string to_hex(const FileDigest& digest);
FileDigest digest_from_hex(std::string_view digits);
// Only the owner's permissions count. The others depend on the umask of whoever made the checkout.
FileDigest with_permissions(FileDigest content, uint32_t mode);

// Remembers the digests of files' contents by their stamps, in a file of the state folder. If that file
// cannot be read or written, files are simply read again. Threads may share the cache.
class DigestCache {
 public:
  // Each checkout has one file for each `purpose`. An untrusted checkout has none.
  DigestCache(const CheckoutOptions& options, std::string_view purpose);

  std::optional<FileDigest> find(const FileStamp& stamp);
  // `stamp` is that of the regular file at `path`, taken before this call.
  Result<FileDigest> of(const std::string& path, const FileStamp& stamp);
  // Like `of`, but a very large file, such as a model's weights, is identified by its stamp.
  Result<FileDigest> of_unless_huge(const std::string& path, const FileStamp& stamp);
  // Does nothing if no file had to be read, or if the state folder does not exist.
  void save();

 private:
  struct Entry {
    FileStamp stamp;
    FileDigest digest;
  };

  std::string m_state;
  std::string m_path;
  std::vector<Entry> m_stored;  // sorted by inode and device
  std::vector<std::atomic<bool>> m_used;
  std::mutex m_mutex;  // for m_added
  std::vector<Entry> m_added;
};

}  // namespace proctor
