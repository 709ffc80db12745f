#include "executor/link/alteration_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Tools mark their caches so. The controller's git cannot know that, because the mark is only here.
bool ignores_itself(const std::string& folder) {
  constexpr size_t k_most_bytes = 4096;
  const std::string path = folder + ".gitignore";
  const bool is_file = S_ISREG(stamp_of(path).value_or(FileStamp{}).mode);
  const std::string text = is_file ? read_file_tail(path, k_most_bytes).value_or("") : "";
  return std::ranges::count(lines(text), "*") > 0;
}

}  // namespace

AlterationWatch::AlterationWatch(std::string root, std::function<void()> on_progress)
    : m_root(std::move(root)), m_on_progress(std::move(on_progress)) {
  m_events.open();
  m_follows_all = follow("");
  if (m_follows_all) {
    m_unsearched.insert("");
  }
}

bool AlterationWatch::follow(const std::string& folder) {
  const Descriptor opened(::open((m_root + "/" + folder).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return opened && m_events.follow(opened.get(), folder);
}

// A file may have changed before its folder was followed, as while the connection was down.
void AlterationWatch::add(const std::string& path, const FileStamp& stamp) {
  if (S_ISDIR(stamp.mode)) {
    m_sent_folders.insert(path + "/");
    m_follows_all = m_follows_all && follow(path + "/");
    return;
  }
  m_files[path] = stamp;
  if (m_follows_all) {
    m_suspects.insert(path);
  }
}

void AlterationWatch::suspect_all_in(const std::string& folder) {
  m_unsearched.insert(folder);
  for (auto file = m_files.lower_bound(folder); file != m_files.end() && file->first.starts_with(folder);
       ++file) {
    m_suspects.insert(file->first);
  }
}

void AlterationWatch::compare(const std::string& path, std::vector<std::string>& altered) {
  m_on_progress();
  const auto file = m_files.find(path);
  if (file != m_files.end() &&
      travelling_stamp(stamp_of(m_root + "/" + path).value_or(FileStamp{})) != file->second) {
    altered.push_back(path);
    m_reported.insert(path);
    m_files.erase(file);
  }
}

// Turns are taken on a local file system too, because no event reports a write through another hard link.
std::vector<std::string> AlterationWatch::take_altered() {
  constexpr size_t k_always_compared = 200;
  for (const FolderEvent& event : m_events.take()) {
    if (event.kind == FolderEvent::Kind::lost) {
      suspect_everything();
    } else if (event.kind == FolderEvent::Kind::folder_moved_out) {
      m_events.drop(event.path);
      suspect_all_in(event.path);
    } else if (event.path.ends_with('/')) {
      m_unsearched.insert(event.path);
    } else {
      (m_files.contains(event.path) ? m_suspects : m_maybe_new).insert(event.path);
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

void AlterationWatch::note_if_new(const std::string& path, std::vector<std::string>& added) {
  m_on_progress();
  if (!m_files.contains(path) && !m_reported.contains(path) && FileTree("").travels(path) &&
      stamp_of(m_root + "/" + path)) {
    m_reported.insert(path);
    added.push_back(path);
  }
}

void AlterationWatch::search(const std::string& folder, std::vector<std::string>& added) {
  if (!m_sent_folders.contains(folder) &&
      (!FileTree("").travels(folder.substr(0, folder.size() - 1)) || ignores_itself(m_root + "/" + folder))) {
    return;
  }
  if (m_follows_all) {
    follow(folder);
  }
  for (const FolderEntry& entry : list_folder(m_root + "/" + folder).value_or(FolderEntries{})) {
    if (entry.is_folder) {
      search(folder + entry.name + "/", added);
    } else {
      note_if_new(folder + entry.name, added);
    }
  }
}

std::vector<std::string> AlterationWatch::take_added() {
  std::vector<std::string> added;
  std::optional<std::string> searched;
  for (const std::string& folder : std::exchange(m_unsearched, {})) {
    if (!searched || !folder.starts_with(*searched)) {
      search(searched.emplace(folder), added);
    }
  }
  for (const std::string& path : std::exchange(m_maybe_new, {})) {
    note_if_new(path, added);
  }
  return added;
}

}  // namespace proctor
