#include "process/growth_watch.hpp"

#include <sys/inotify.h>

#include <array>

namespace proctor {

GrowthWatch::GrowthWatch() : m_events(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void GrowthWatch::add(const std::string& path) {
  const int watch = ::inotify_add_watch(fd(), path.c_str(), IN_MODIFY);
  m_is_complete = m_is_complete && watch >= 0;
  m_paths[watch] = path;
}

// An event about a file carries no name, so all have one size.
std::set<std::string> GrowthWatch::take_grown() {
  std::set<std::string> grown;
  alignas(inotify_event) std::array<char, 4096> buffer;
  const ssize_t count = ::read(fd(), buffer.data(), buffer.size());
  for (ssize_t offset = 0; offset < count; offset += sizeof(inotify_event)) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + offset);
    if (const auto found = m_paths.find(event->wd); found != m_paths.end()) {
      grown.insert(found->second);
    }
  }
  return grown;
}

}  // namespace proctor
