#include "inputs/checkout_scan.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/files.hpp"

namespace proctor {
namespace {

// Calls `work` with ranges that together cover `count` items, on as many threads as are worth starting.
void in_parallel(size_t count, const auto& work) {
  constexpr size_t k_batch = 128;
  constexpr size_t k_most_threads = 16;
  std::atomic<size_t> next = 0;
  const auto take_batches = [&] {
    for (size_t first = 0; (first = next.fetch_add(k_batch)) < count;) {
      work(first, std::min(first + k_batch, count));
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 <
           std::min({count / k_batch, k_most_threads, size_t{std::thread::hardware_concurrency()}})) {
      helpers.emplace_back(take_batches);
    }
  } catch (const std::system_error&) {  // the threads that did start do the work
  }
  take_batches();
}

class CheckoutScanner {
 public:
  CheckoutScanner(CheckoutPaths& paths, FolderEvents* events, DigestCache& cache)
      : m_paths(paths), m_events(events), m_cache(cache) {}

  CheckoutScan scan() && {
    list("");
    in_parallel(m_scan.files.size(), [this](size_t first, size_t end) { hash_files(first, end); });
    return std::move(m_scan);
  }

 private:
  void doubt(const std::string& path, std::string reason) {
    const std::scoped_lock lock(m_mutex);
    m_scan.doubts.emplace(path, std::move(reason));
  }

  void cannot_read(const std::string& path) { doubt(path, "cannot be read: " + system_error_text()); }

  // Where no events come, only stamps show a change, and a stamp must have settled to show every one.
  std::optional<FileStamp> stamp(int folder, const std::string& name, bool is_followed) const {
    return is_followed || m_events == nullptr ? stamp_at(folder, name) : settled_stamp_at(folder, name);
  }

  // The folder is closed again before those in it are opened, so a deep tree needs no more descriptors.
  std::optional<FolderEntries> read_folder(const std::string& path) {
    const Descriptor folder(::open(m_paths.absolute(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder) {
      return std::nullopt;
    }
    const bool is_followed = m_events != nullptr && m_events->follow(folder.get(), path);
    m_scan.folders[path] = {stamp(folder.get(), "", is_followed).value_or(FileStamp{}), is_followed};
    return list_folder(folder.get());
  }

  void list(const std::string& folder) {
    const auto entries = read_folder(folder);
    if (!entries) {
      cannot_read(folder);
      return;
    }
    std::vector<std::string> paths(entries->size());
    bool is_repository = false;
    for (size_t index = 0; index < paths.size(); ++index) {
      const FolderEntry& entry = (*entries)[index];
      paths[index].reserve(folder.size() + entry.name.size() + 1);
      paths[index].append(folder).append(entry.name).append(entry.is_folder ? "/" : "");
      is_repository = is_repository || (entry.name == ".git" && !folder.empty());
    }
    // With the slashes in place, this order makes the whole list of files sorted.
    std::ranges::sort(paths);
    const auto counts = (is_repository ? m_paths.add_repository(folder) : Result<>{}).and_then([&] {
      return m_paths.which_count(folder, paths);
    });
    if (!counts) {
      doubt(folder, "cannot be listed: " + counts.error().message);
      return;
    }
    const bool is_followed = m_scan.folders[folder].is_followed;
    for (size_t index = 0; index < paths.size(); ++index) {
      if ((*counts)[index] && paths[index].ends_with('/')) {
        list(paths[index]);
      } else if ((*counts)[index]) {
        m_scan.files.push_back({std::move(paths[index]), is_followed});
      }
    }
    if (is_repository) {
      m_paths.release_repositories();
    }
  }

  // Examining a name in an open folder is faster than resolving its whole path.
  void hash_files(size_t first, size_t end) {
    Descriptor folder;
    std::string_view open_path;
    std::string name;
    for (size_t index = first; index < end; ++index) {
      CheckoutScan::File& file = m_scan.files[index];
      const std::string_view parent = std::string_view(file.path).substr(0, file.path.rfind('/') + 1);
      if (!folder || parent != open_path) {
        folder = Descriptor(::open(m_paths.absolute(parent).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        open_path = parent;
      }
      name.assign(file.path, parent.size());
      if (const auto found = folder ? stamp(folder.get(), name, file.is_followed) : std::nullopt) {
        file.stamp = *found;
        hash(file);
      } else {
        cannot_read(file.path);
      }
    }
  }

  void hash(CheckoutScan::File& file) {
    if (S_ISLNK(file.stamp.mode)) {
      return;
    }
    if (!S_ISREG(file.stamp.mode)) {
      doubt(file.path, "is a pipe, a socket or a device");
      return;
    }
    if (const auto known = m_cache.find(file.stamp)) {
      file.digest = *known;
    } else if (const auto read = m_cache.of(m_paths.absolute(file.path), file.stamp)) {
      file.digest = *read;
    } else {
      doubt(file.path,
            "cannot be read: " + read.error().message.substr(read.error().message.rfind(": ") + 2));
    }
    file.digest = with_permissions(file.digest, file.stamp.mode);
  }

  CheckoutPaths& m_paths;
  FolderEvents* m_events;
  DigestCache& m_cache;
  CheckoutScan m_scan;
  std::mutex m_mutex;  // for the doubts
};

}  // namespace

std::vector<CheckoutScan::File>::const_iterator CheckoutScan::first_from(std::string_view path) const {
  return std::ranges::lower_bound(files, path, std::less<>(), &File::path);
}

const CheckoutScan::File* CheckoutScan::find(std::string_view path) const {
  const auto found = first_from(path);
  return found != files.end() && found->path == path ? &*found : nullptr;
}

CheckoutScan scan_checkout(CheckoutPaths& paths, FolderEvents* events, DigestCache& cache) {
  return CheckoutScanner(paths, events, cache).scan();
}

}  // namespace proctor
