#include "forge/repository_pins.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {

void RepositoryPins::pin(const std::string& repository, const RepositoryIdentity& identity) {
  const std::scoped_lock lock(m_mutex);
  if (Pin& pin = m_pins[repository]; pin.current.id != identity.id) {
    pin = {identity, identity.name};
  }
}

std::optional<RepositoryIdentity> RepositoryPins::find(const std::string& repository) const {
  const std::scoped_lock lock(m_mutex);
  const auto found = m_pins.find(repository);
  return found == m_pins.end() ? std::nullopt : std::optional(found->second.current);
}

void RepositoryPins::note_name(const std::string& repository, const std::string& name) {
  const std::scoped_lock lock(m_mutex);
  Pin& pin = m_pins.at(repository);
  pin.is_lost = name.empty();
  pin.current.name = name.empty() ? pin.current.name : name;
}

bool RepositoryPins::any_is_lost() const {
  const std::scoped_lock lock(m_mutex);
  return std::ranges::any_of(m_pins, [](const auto& entry) { return entry.second.is_lost; });
}

std::string RepositoryPins::resolve(const RepositoryIdentity& delivered) const {
  const std::scoped_lock lock(m_mutex);
  bool is_taken = false;
  for (const auto& [repository, pin] : m_pins) {
    if (pin.current.id == delivered.id) {
      return repository;
    }
    is_taken = is_taken || equal_ignoring_case(repository, delivered.name) ||
               equal_ignoring_case(pin.pinned_name, delivered.name);
  }
  return is_taken && delivered.id != 0 ? "" : delivered.name;
}

std::string RepositoryPins::current_url(const std::string& repository, const std::string& url) const {
  const std::scoped_lock lock(m_mutex);
  const auto found = m_pins.find(repository);
  if (found == m_pins.end()) {
    return url;
  }
  std::string path = lower(url.substr(0, url.find_last_not_of('/') + 1));
  path.resize(path.size() - (path.ends_with(".git") ? 4 : 0));
  const std::string old_name = lower(found->second.pinned_name);
  if (!path.ends_with("/" + old_name) && !path.ends_with(":" + old_name)) {
    return url;
  }
  return std::string(url).replace(path.size() - old_name.size(), old_name.size(), found->second.current.name);
}

}  // namespace proctor
