#include "inputs/change_watch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iterator>
#include <system_error>
#include <utility>

namespace proctor {
namespace {

using ChangeKind = PathChange::Kind;

// Comparing stamps is put off if it takes longer than this, until it has had no more than its share of time.
constexpr Seconds k_cheap_comparison{0.002};
constexpr int k_pause_per_comparison = 10;

std::string folder_of_path(const std::string& path) {
  return path.substr(0, path.rfind('/', path.size() - 2) + 1);
}

bool has_ever_held_entries(int folder) {
  struct statx times {};
  return ::statx(folder, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &times) == 0 &&
         (times.stx_mask & STATX_BTIME) != 0 &&
         (times.stx_btime.tv_sec != times.stx_mtime.tv_sec ||
          times.stx_btime.tv_nsec != times.stx_mtime.tv_nsec);
}

}  // namespace

ChangeWatch::ChangeWatch(const CheckoutScan& scan, CheckoutPaths& paths, FolderEvents& events)
    : m_scan(scan), m_paths(paths), m_events(events), m_stop(::eventfd(0, EFD_CLOEXEC)) {
  for (const CheckoutScan::File& file : scan.files) {
    // A write through another hard link is reported to that link's folder only.
    if (!file.is_followed || file.stamp.links > 1) {
      m_unfollowed_files.push_back(&file);
    }
  }
  for (const auto& [path, folder] : scan.folders) {
    if (!folder.is_followed) {
      m_unfollowed_folders.emplace(path, folder.stamp);
    }
  }
  try {
    if (m_stop && events.descriptor() >= 0) {
      m_thread = std::thread([this] { follow_events(); });
    }
  } catch (const std::system_error&) {  // handled below, like a missing descriptor
  }
  m_lost_events = !m_thread.joinable();
}

ChangeWatch::~ChangeWatch() {
  if (m_thread.joinable()) {
    ::eventfd_write(m_stop.get(), 1);
    m_thread.join();
  }
}

// A thread takes the events as they come, so that a new folder is followed at once and the queue stays short.
void ChangeWatch::follow_events() {
  sigset_t signals;
  sigfillset(&signals);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::array<pollfd, 2> waited{{{m_events.descriptor(), POLLIN, 0}, {m_stop.get(), POLLIN, 0}}};
  while (::poll(waited.data(), waited.size(), -1) <= 0 || waited[1].revents == 0) {
    {
      const std::scoped_lock lock(m_mutex);
      handle_events();
    }
    // The kernel merges repeated events meanwhile, so a test that writes a log line by line costs little.
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

void ChangeWatch::report(const std::string& path, ChangeKind kind) {
  if (!m_reported.insert(path).second) {
    return;
  }
  m_fresh.push_back({path, kind});
  // What git says about the folder's other files can no longer be trusted.
  if (path == ".gitignore" || path.ends_with("/.gitignore")) {
    report(folder_of_path(path), ChangeKind::unknown_entry);
  }
  const auto holds = [](const std::string& folder, const std::string& other) {
    return (folder.empty() || folder.ends_with('/')) && other.starts_with(folder);
  };
  for (const auto& [link, target] : m_scan.inner_links) {
    if (target == path || holds(target, path) || holds(path, target)) {
      report(link, ChangeKind::changed);
    }
  }
}

void ChangeWatch::handle_events() {
  for (const FolderEvent& event : m_events.take()) {
    const CheckoutScan::File* known = m_scan.find(event.path);
    switch (event.kind) {
      case FolderEvent::Kind::file_changed:
        if (known == nullptr) {
          m_new_files[folder_of_path(event.path)].insert(event.path);
        } else {
          compare_file(*known);
          report(event.path, ChangeKind::changed);
        }
        break;
      case FolderEvent::Kind::file_closed:
        if (known != nullptr) {
          compare_file(*known);
        }
        break;
      case FolderEvent::Kind::folder_made:
      case FolderEvent::Kind::folder_moved_in:
        adopt_folder(event.path, event.kind == FolderEvent::Kind::folder_made);
        break;
      case FolderEvent::Kind::folder_moved_out:
        m_events.drop(event.path);
        for (auto file = m_scan.first_from(event.path);
             file != m_scan.files.end() && file->path.starts_with(event.path); ++file) {
          report(file->path, ChangeKind::went_away);
        }
        break;
      case FolderEvent::Kind::lost:
        m_lost_events = true;
        break;
    }
  }
}

void ChangeWatch::adopt_folder(const std::string& path, bool is_new) {
  if (const auto counts = m_paths.which_count(folder_of_path(path), {path}); counts && !counts->front()) {
    return;
  }
  const std::string name = m_paths.absolute(path.substr(0, path.size() - 1));
  const Descriptor folder(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  const auto entries =
      folder && m_events.follow(folder.get(), path) ? list_folder(folder.get()) : std::nullopt;
  if (!entries || (entries->empty() && is_new && has_ever_held_entries(folder.get()))) {
    // Files may have come and gone unseen. That is harmless only if git ignores whatever the folder holds.
    if (const auto counts = m_paths.which_count(path, {path + "any-file"}); !counts || counts->front()) {
      report(path, ChangeKind::appeared);
    }
    return;
  }
  for (const FolderEntry& entry : *entries) {
    if (entry.is_folder) {
      adopt_folder(path + entry.name + "/", is_new);
    } else {
      m_new_files[path].insert(path + entry.name);
    }
  }
}

void ChangeWatch::note_new_file(const std::string& path) {
  const std::scoped_lock lock(m_mutex);
  m_new_files[folder_of_path(path)].insert(path);
}

void ChangeWatch::judge_new_files() {
  for (const auto& [folder, files] : std::exchange(m_new_files, {})) {
    const std::vector<std::string> paths(files.begin(), files.end());
    const auto counts = m_paths.which_count(folder, paths);
    for (size_t index = 0; index < paths.size(); ++index) {
      if (!counts || (*counts)[index]) {
        report(paths[index], ChangeKind::appeared);
      }
    }
  }
}

void ChangeWatch::compare_file(const CheckoutScan::File& file) {
  if (const auto now = stamp_of(m_paths.absolute(file.path)); now.value_or(FileStamp{}) != file.stamp) {
    report(file.path, now ? ChangeKind::changed : ChangeKind::went_away);
  }
}

void ChangeWatch::compare_unfollowed() {
  if (std::exchange(m_lost_events, false)) {
    m_unfollowed_files.clear();
    std::ranges::transform(m_scan.files, std::back_inserter(m_unfollowed_files),
                           [](const CheckoutScan::File& file) { return &file; });
    for (const auto& [path, folder] : m_scan.folders) {
      m_unfollowed_folders.emplace(path, folder.stamp);
    }
  }
  const Seconds start = steady_now();
  for (const CheckoutScan::File* file : m_unfollowed_files) {
    compare_file(*file);
  }
  for (const auto& [path, stamp] : m_unfollowed_folders) {
    if (stamp_of(m_paths.absolute(path)) != stamp) {
      report(path, ChangeKind::unknown_entry);
    }
  }
  for (const CheckoutScan::Target& target : m_scan.targets) {
    if (stamp_of(target.absolute_path, Links::follow) != target.stamp) {
      report(target.link, ChangeKind::changed);
    }
  }
  const Seconds cost = steady_now() - start;
  m_next_comparison = cost < k_cheap_comparison ? start : start + cost * k_pause_per_comparison;
}

bool ChangeWatch::refresh(std::vector<PathChange>& changes) {
  // A few stamps are always compared, however long a busy machine took over them last time.
  constexpr size_t k_few_stamps = 200;
  const std::scoped_lock lock(m_mutex);
  handle_events();
  judge_new_files();
  const size_t stamps = m_unfollowed_files.size() + m_unfollowed_folders.size() + m_scan.targets.size();
  const bool is_due = stamps <= k_few_stamps || steady_now() >= m_next_comparison;
  if (is_due) {
    compare_unfollowed();
  }
  std::ranges::move(std::exchange(m_fresh, {}), std::back_inserter(changes));
  return is_due;
}

// The kernel reports no write through a memory map that is still open, or through a new hard link.
void ChangeWatch::verify(std::vector<PathChange>& changes) {
  {
    const std::scoped_lock lock(m_mutex);
    for (const CheckoutScan::File& file : m_scan.files) {
      compare_file(file);
    }
    m_next_comparison = Seconds(0);
  }
  refresh(changes);
}

}  // namespace proctor
