#pragma once

// Decides whether a process hands work to one that is not observed, and which could read the checkout for it.
// Each function that returns a text returns the doubt, or an empty text if there is none.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "observe/file_view.hpp"

namespace proctor {

// `path` is a program that a process executes.
std::string doubt_about_program(std::string_view path);
// `port` is one of another machine, to which a process connects.
std::string doubt_about_remote_port(int port);

// Knows the sockets on which the observed processes listen, and the named pipes that they have made. `self`
// is the folder in /proc of the process that connects.
class OwnSockets {
 public:
  void add_file(FileIdentity folder, std::string name) { m_files.emplace(folder, std::move(name)); }
  void add_abstract(std::string name) { m_abstract.insert(std::move(name)); }
  void add_listener(uint64_t inode) { m_listeners.insert(inode); }

  // The socket or pipe exists, and `path` is how the process names it.
  std::string doubt_about_file(FileIdentity folder, const std::string& name, const std::string& path) const;
  std::string doubt_about_abstract(const std::string& name, const std::string& self) const;
  // `address` holds a sockaddr_in or a sockaddr_in6.
  std::string doubt_about_network(std::string_view address, const std::string& self) const;

 private:
  std::set<std::pair<FileIdentity, std::string>> m_files;
  std::set<std::string> m_abstract;
  std::set<uint64_t> m_listeners;
};

}  // namespace proctor
