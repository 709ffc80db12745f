#include "inputs/digest_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <type_traits>
#include <utility>

#include "base/digest.hpp"
#include "base/files.hpp"

namespace proctor {
namespace {

constexpr uint64_t k_largest_read = uint64_t{256} << 20U;

std::pair<uint64_t, uint64_t> identity_of(const FileStamp& stamp) {
  return {stamp.inode, stamp.device};
}

}  // namespace

FileDigest digest_from_hex(std::string_view digits) {
  FileDigest digest{};
  for (size_t index = 0; index < std::min(digest.size(), digits.size() / 2); ++index) {
    std::from_chars(&digits[2 * index], &digits[2 * index] + 2, digest[index], 16);
  }
  return digest;
}

FileDigest with_permissions(FileDigest content, uint32_t mode) {
  content.back() = static_cast<unsigned char>((mode & S_IRWXU) >> 6U);
  return content;
}

FileDigest digest_of_text(std::string_view text) {
  return digest_from_hex(sha256(text));
}

std::string to_hex(const FileDigest& digest) {
  constexpr std::string_view k_digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : digest) {
    text += {k_digits[byte >> 4U], k_digits[byte & 15U]};
  }
  return text;
}

// The file holds the entries as they lie in memory. One from another kind of machine matches no stamp.
DigestCache::DigestCache(const CheckoutOptions& options, std::string_view purpose) : m_state(options.state) {
  static_assert(std::has_unique_object_representations_v<Entry>);
  if (options.untrusted || options.state.empty()) {
    return;
  }
  m_path = fmt::format("{}/digests/{}-{}.1", options.state, purpose, sha256(options.root).substr(0, 16));
  const Descriptor file(::open(m_path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const auto stamp = file ? stamp_at(file.get(), "") : std::nullopt;
  if (stamp && S_ISREG(stamp->mode) && stamp->size % sizeof(Entry) == 0 && stamp->size <= k_largest_read) {
    m_stored.resize(stamp->size / sizeof(Entry));
    if (::read(file.get(), m_stored.data(), stamp->size) != static_cast<ssize_t>(stamp->size)) {
      m_stored.clear();
    }
  }
  m_used = std::vector<std::atomic<bool>>(m_stored.size());
}

std::optional<FileDigest> DigestCache::find(const FileStamp& stamp) {
  const auto found = std::partition_point(m_stored.begin(), m_stored.end(), [&](const Entry& entry) {
    return identity_of(entry.stamp) < identity_of(stamp);
  });
  if (found == m_stored.end() || found->stamp != stamp) {
    return std::nullopt;
  }
  m_used[static_cast<size_t>(found - m_stored.begin())].store(true, std::memory_order_relaxed);
  return found->digest;
}

Result<FileDigest> DigestCache::of(const std::string& path, const FileStamp& stamp) {
  if (const auto known = find(stamp)) {
    return *known;
  }
  const bool had_settled = stamp.has_settled();
  auto digest = sha256_of_file(path).map(digest_from_hex);
  if (digest && had_settled && !m_path.empty() && stamp_of(path, Links::follow) == stamp) {
    const std::scoped_lock lock(m_mutex);
    m_added.push_back({stamp, *digest});
  }
  return digest;
}

Result<FileDigest> DigestCache::of_unless_huge(const std::string& path, const FileStamp& stamp) {
  return stamp.size > k_largest_read ? digest_of_text(stamp.text()) : of(path, stamp);
}

void DigestCache::save() {
  // A run of other stages uses other entries, so unused ones stay until they are the greater part.
  constexpr size_t k_spare_entries = 1000;
  const std::scoped_lock lock(m_mutex);
  if (m_added.empty() || !stamp_of(m_state, Links::follow)) {
    return;
  }
  std::vector<Entry> entries = std::exchange(m_added, {});
  const auto used =
      static_cast<size_t>(std::ranges::count_if(m_used, [](const auto& flag) { return flag.load(); }));
  const bool keeps_unused = m_stored.size() <= 2 * used + k_spare_entries;
  for (size_t index = 0; index < m_stored.size(); ++index) {
    if (keeps_unused || m_used[index]) {
      entries.push_back(m_stored[index]);
    }
  }
  const auto identity = [](const Entry& entry) { return identity_of(entry.stamp); };
  std::ranges::stable_sort(entries, {}, identity);
  entries.erase(std::ranges::unique(entries, {}, identity).begin(), entries.end());
  (void)write_file_atomically(
      m_path, {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)});
}

}  // namespace proctor
