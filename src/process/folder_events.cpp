#include "process/folder_events.hpp"

#include <sys/inotify.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <optional>
#include <thread>

namespace proctor {
namespace {

constexpr uint32_t k_followed_events = IN_CREATE | IN_DELETE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE |
                                       IN_MOVE | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;

std::optional<FolderEvent> translate_event(const inotify_event& event, const std::string& folder) {
  using Kind = FolderEvent::Kind;
  const auto has = [&](uint32_t bits) { return (event.mask & bits) != 0; };
  if (event.len == 0) {
    // The move of any other folder is reported by its parent.
    const bool has_left = has(IN_UNMOUNT) || (has(IN_MOVE_SELF) && folder.empty());
    return has_left ? std::optional(FolderEvent{Kind::folder_moved_out, folder}) : std::nullopt;
  }
  const std::string path = folder + static_cast<const char*>(event.name);
  if (!has(IN_ISDIR)) {
    return FolderEvent{has(IN_CLOSE_WRITE) ? Kind::file_closed : Kind::file_changed, path};
  }
  if (has(IN_CREATE | IN_MOVED_TO)) {
    return FolderEvent{has(IN_CREATE) ? Kind::folder_made : Kind::folder_moved_in, path + "/"};
  }
  // A folder that is deleted was empty by then.
  return has(IN_MOVED_FROM) ? std::optional(FolderEvent{Kind::folder_moved_out, path + "/"}) : std::nullopt;
}

}  // namespace

// The kernel takes about 10 ms to close an inotify descriptor, and nothing needs to wait for that.
FolderEvents::~FolderEvents() {
  try {
    if (m_inotify) {
      std::thread([closed = std::move(m_inotify)] {}).detach();
    }
  } catch (const std::exception&) {  // without a thread, it has been closed here
  }
}

void FolderEvents::open() {
  m_folders.clear();
  m_inotify = Descriptor(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

bool FolderEvents::is_local(int folder) {
  // The magic numbers of ext4, XFS, Btrfs, tmpfs, ramfs, overlayfs, ZFS, F2FS and bcachefs.
  constexpr std::array<unsigned, 9> k_local_kinds{0xEF53,     0x58465342, 0x9123683E, 0x01021994, 0x858458F6,
                                                  0x794C7630, 0x2FC12FC1, 0xF2F52010, 0xCA451A4E};
  const auto [known, is_new] = m_local_devices.try_emplace(stamp_at(folder, "").value_or(FileStamp{}).device);
  if (struct statfs system{}; is_new && ::fstatfs(folder, &system) == 0) {
    known->second = std::ranges::count(k_local_kinds, static_cast<unsigned>(system.f_type)) > 0;
  }
  return known->second;
}

bool FolderEvents::follow(int folder, const std::string& path) {
  if (!m_inotify || !is_local(folder)) {
    return false;
  }
  const std::string name = "/proc/self/fd/" + std::to_string(folder);
  const int watch = ::inotify_add_watch(m_inotify.get(), name.c_str(), k_followed_events);
  // One folder has one watch, so its events cannot be reported under a second path.
  return watch >= 0 && m_folders.try_emplace(watch, path).first->second == path;
}

void FolderEvents::drop(const std::string& path) {
  std::erase_if(m_folders, [&](const auto& folder) {
    const bool is_inside = folder.second.starts_with(path);
    if (is_inside) {
      ::inotify_rm_watch(m_inotify.get(), folder.first);
    }
    return is_inside;
  });
}

std::vector<FolderEvent> FolderEvents::take() {
  std::vector<FolderEvent> events;
  alignas(inotify_event) std::array<char, 65536> buffer;
  // A read that leaves the buffer half empty has emptied the queue. Going on could last as long as a writer.
  for (auto count = static_cast<ssize_t>(buffer.size()); count > static_cast<ssize_t>(buffer.size() / 2);) {
    count = ::read(m_inotify.get(), buffer.data(), buffer.size());
    for (ssize_t offset = 0; offset < count;) {
      const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + offset);
      offset += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
      const auto folder = m_folders.find(event->wd);
      if ((event->mask & IN_Q_OVERFLOW) != 0) {
        events.push_back({FolderEvent::Kind::lost, ""});
      } else if (folder == m_folders.end()) {
        continue;
      } else if ((event->mask & IN_IGNORED) != 0) {
        m_folders.erase(folder);
      } else if (auto translated = translate_event(*event, folder->second)) {
        events.push_back(std::move(*translated));
      }
    }
  }
  return events;
}

}  // namespace proctor
