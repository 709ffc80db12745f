#include "inputs/link_targets.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "base/files.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_behind_link = 10'000;
constexpr size_t k_most_behind_all_links = 100'000;
// A linked folder often holds models or data sets, which would take minutes to read.
constexpr uint64_t k_largest_read_in_folder = uint64_t{1} << 20U;

class LinkHasher {
 public:
  LinkHasher(CheckoutScan& scan, const CheckoutPaths& paths, DigestCache& cache, bool untrusted)
      : m_scan(scan), m_paths(paths), m_cache(cache), m_untrusted(untrusted) {}

  void hash_all() {
    for (CheckoutScan::File& file : m_scan.files) {
      if (S_ISLNK(file.stamp.mode)) {
        hash_own_part(file);
      }
    }
    // Links may form cycles, so each is described by the digests that the others had before this pass.
    std::vector<std::pair<std::string, Result<std::string>>> reached;
    std::map<std::string, Result<std::string>> by_target;
    for (const auto& [link, target] : m_scan.inner_links) {
      if (!by_target.contains(target)) {
        by_target.emplace(target, describe_inner(target));
      }
      reached.emplace_back(link, by_target.at(target));
    }
    for (const auto& [link, text] : reached) {
      FileDigest& digest = m_scan.files[static_cast<size_t>(m_scan.find(link) - m_scan.files.data())].digest;
      digest = digest_of_text(to_hex(digest) + text.value_or(""));
      if (!text) {
        m_scan.doubts.emplace(link, text.error().message);
      }
    }
  }

 private:
  void hash_own_part(CheckoutScan::File& link) {
    namespace fs = std::filesystem;
    const fs::path path = m_paths.absolute(link.path);
    std::error_code error;
    const fs::path text = fs::read_symlink(path, error);
    const auto target =
        m_paths.from_absolute(fs::weakly_canonical(path.parent_path() / text, error).string());
    Result<std::string> behind = "";
    if (target && m_scan.find(*target) != nullptr && !S_ISLNK(m_scan.find(*target)->stamp.mode)) {
      m_scan.inner_links[link.path] = *target;
      m_scan.targets.push_back({path, stamp_of(path, Links::follow), link.path});
    } else if (const std::string folder = !target || target->empty() ? "" : *target + "/";
               target && m_scan.folders.contains(folder)) {
      m_scan.inner_links[link.path] = folder;
    } else if (!target || !m_paths.is_written_by_run(*target)) {
      const size_t before = m_scan.targets.size();
      m_last_allowed = std::min(m_examined + k_most_behind_link, k_most_behind_all_links);
      m_open_folders.clear();
      behind = describe_outer(path, link.path, true);
      m_scan.targets.resize(behind ? m_scan.targets.size() : before);
    }
    link.digest = digest_of_text(fmt::format("link {}{}{}", text.string(), '\0', behind.value_or("")));
    if (!behind) {
      m_scan.doubts.emplace(link.path, behind.error().message);
    }
  }

  // Describes the files at or below `target`, and those that the links among them lead to.
  Result<std::string> describe_inner(const std::string& target) const {
    std::string text;
    std::vector<std::string> open{target};
    std::set<std::string> seen{target};
    while (!open.empty()) {
      const std::string path = std::move(open.back());
      open.pop_back();
      const auto is_reached = [&](const std::string& other) {
        return path.empty() || path.ends_with('/') ? other.starts_with(path) : other == path;
      };
      if (const auto doubt = m_scan.doubts.lower_bound(path);
          doubt != m_scan.doubts.end() && is_reached(doubt->first)) {
        return fail(ErrorKind::unavailable,
                    fmt::format("leads to {}, which {}", m_paths.from_root(doubt->first), doubt->second));
      }
      for (auto file = m_scan.first_from(path); file != m_scan.files.end() && is_reached(file->path);
           ++file) {
        text += file->path + '\0' + to_hex(file->digest);
        if (const auto link = m_scan.inner_links.find(file->path);
            link != m_scan.inner_links.end() && seen.insert(link->second).second) {
          open.push_back(link->second);
        }
      }
    }
    return to_hex(digest_of_text(text));
  }

  Result<std::string> describe_outer(const std::string& path, const std::string& link, bool is_link_itself) {
    if (++m_examined > m_last_allowed && !is_link_itself) {
      return fail(ErrorKind::unavailable, "is a link to a folder with too many files to compare");
    }
    const auto stamp = settled_stamp_at(AT_FDCWD, path, Links::follow);
    if (!stamp && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
      return unreadable();
    }
    // Whoever writes to /dev/null changes its times.
    if (stamp && S_ISCHR(stamp->mode) && stamp->inode == stamp_of("/dev/null").value_or(FileStamp{}).inode) {
      return "null";
    }
    m_scan.targets.push_back({path, stamp, link});
    if (!stamp) {
      return "missing";
    }
    if (S_ISDIR(stamp->mode)) {
      return m_open_folders.insert({stamp->device, stamp->inode}).second ? describe_folder(path, link)
                                                                         : "again";
    }
    if (!S_ISREG(stamp->mode)) {
      return fail(ErrorKind::unavailable, "leads to a pipe, a socket or a device");
    }
    if (m_untrusted || (!is_link_itself && stamp->size > k_largest_read_in_folder)) {
      return stamp->text();
    }
    const auto digest = m_cache.of_unless_huge(path, *stamp);
    return digest ? Result<std::string>(fmt::format("{:o} {}", stamp->mode & S_IRWXU, to_hex(*digest)))
                  : unreadable();
  }

  Result<std::string> describe_folder(const std::string& path, const std::string& link) {
    auto entries = list_folder(path);
    if (!entries) {
      return unreadable();
    }
    std::ranges::sort(*entries, {}, &FolderEntry::name);
    std::string text = "folder";
    for (const FolderEntry& entry : *entries) {
      if (entry.name == ".git" || is_python_cache_folder(entry.name)) {
        continue;
      }
      auto inner = describe_outer(path + "/" + entry.name, link, false);
      if (!inner) {
        return inner;
      }
      text += entry.name + '\0' + *inner + '\0';
    }
    return to_hex(digest_of_text(text));
  }

  static Result<std::string> unreadable() {
    return fail(ErrorKind::unavailable, "leads to something that cannot be read");
  }

  CheckoutScan& m_scan;
  const CheckoutPaths& m_paths;
  DigestCache& m_cache;
  bool m_untrusted;
  size_t m_examined = 0;
  size_t m_last_allowed = 0;
  std::set<std::pair<uint64_t, uint64_t>> m_open_folders;
};

}  // namespace

void hash_links(CheckoutScan& scan, const CheckoutPaths& paths, DigestCache& cache, bool untrusted) {
  LinkHasher(scan, paths, cache, untrusted).hash_all();
}

}  // namespace proctor
