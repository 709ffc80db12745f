#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "forge/forge.hpp"

namespace proctor {

// Knows the id behind each name by which the server calls a repository. Threads may share it.
class RepositoryPins {
 public:
  void pin(const std::string& repository, const RepositoryIdentity& identity);
  // Returns the id and the name that the forge gave last, or nothing if the repository is not pinned.
  std::optional<RepositoryIdentity> find(const std::string& repository) const;
  // Records the result of looking for a pinned repository. An empty name means that it was not found.
  void note_name(const std::string& repository, const std::string& name);
  bool any_is_lost() const;

  // Returns what the server calls the repository of a delivery. That is an empty text if the repository has
  // only taken the name of a pinned one.
  std::string resolve(const RepositoryIdentity& delivered) const;
  // If the address ends in the name under which the repository was pinned, puts the current name there.
  std::string current_url(const std::string& repository, const std::string& url) const;

 private:
  struct Pin {
    RepositoryIdentity current;
    std::string pinned_name;
    bool is_lost = false;
  };

  mutable std::mutex m_mutex;
  std::map<std::string, Pin> m_pins;
};

}  // namespace proctor
