#include "executor/link/alteration_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace proctor {

AlterationWatch::AlterationWatch(std::string root) : m_root(std::move(root)) {
  m_events.open();
  m_follows_all = follow("");
}

bool AlterationWatch::follow(const std::string& folder) {
  const Descriptor opened(::open((m_root + "/" + folder).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return opened && m_events.follow(opened.get(), folder);
}

// A file may have changed before its folder was followed, as while the connection was down.
void AlterationWatch::add(const std::string& path, const FileStamp& stamp) {
  if (S_ISDIR(stamp.mode)) {
    m_follows_all = m_follows_all && follow(path + "/");
    return;
  }
  m_files[path] = stamp;
  if (m_follows_all) {
    m_suspects.insert(path);
  }
}

void AlterationWatch::suspect_all_in(const std::string& folder) {
  for (auto file = m_files.lower_bound(folder); file != m_files.end() && file->first.starts_with(folder);
       ++file) {
    m_suspects.insert(file->first);
  }
}

void AlterationWatch::compare(const std::string& path, std::vector<std::string>& altered) {
  const auto file = m_files.find(path);
  if (file != m_files.end() &&
      travelling_stamp(stamp_of(m_root + "/" + path).value_or(FileStamp{})) != file->second) {
    altered.push_back(path);
    m_files.erase(file);
  }
}

// Turns are taken on a local file system too, because no event reports a write through another hard link.
std::vector<std::string> AlterationWatch::take_altered() {
  constexpr size_t k_always_compared = 200;
  for (const FolderEvent& event : m_events.take()) {
    if (event.kind == FolderEvent::Kind::lost || event.kind == FolderEvent::Kind::folder_moved_out) {
      suspect_all_in(event.path);
    } else {
      m_suspects.insert(event.path);
    }
  }
  std::vector<std::string> altered;
  for (const std::string& path : std::exchange(m_suspects, {})) {
    compare(path, altered);
  }
  const Seconds now = steady_now();
  const Seconds deadline = now + std::min((now - m_last_turn) / (m_follows_all ? 200 : 20), Seconds(0.2));
  const size_t count = m_files.size();
  const bool compares_all = !m_follows_all && count <= k_always_compared;
  for (size_t i = 0; i < count && (compares_all || steady_now() < deadline); ++i) {
    const auto next = m_files.upper_bound(m_last_in_turn);
    m_last_in_turn = (next == m_files.end() ? m_files.begin() : next)->first;
    compare(m_last_in_turn, altered);
  }
  m_last_turn = steady_now();
  return altered;
}

}  // namespace proctor
