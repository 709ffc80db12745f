#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "observe/access_log.hpp"
#include "observe/daemons.hpp"
#include "observe/known_folders.hpp"
#include "observe/path_resolver.hpp"
#include "observe/system_calls.hpp"

namespace proctor {

// Works out what a system call is about to do to the checkout, while the thread that makes it waits.
class CallRecorder {
 public:
  // `top` is as for PathResolver.
  CallRecorder(const std::string& top, AccessLog& log);

  // Returns a doubt, or an empty text. A doubt means nothing if the thread has been killed meanwhile.
  std::string record(pid_t thread, const seccomp_data& call);
  // Notes the files that this process would pass on as open descriptors.
  void note_inherited_files();
  // Says that the processes run with no_new_privs.
  void note_no_new_privileges() { m_has_no_new_privileges = true; }
  bool has_withheld_privileges() const { return m_has_withheld_privileges; }
  // The place in the checkout of one of this process's own paths, if it has one.
  std::optional<std::string> locate(const std::string& absolute_path) const;

 private:
  void doubt(std::string text);
  bool matters_after_doubt(SystemCall::Kind kind);
  void dispatch(const SystemCall& call);

  // These return nothing if the memory cannot be read.
  std::optional<std::string> bytes_at(uint64_t address, size_t size);
  std::optional<std::string> text_at(uint64_t address);
  uint64_t argument(int index) const { return index < 0 ? 0 : m_arguments.at(static_cast<size_t>(index)); }
  FilePlace behind_descriptor(int fd);
  std::optional<uid_t> user() const;

  // These note the way, and return its end unless the kernel gives up earlier.
  std::optional<FilePlace> follow(int folder, const std::string& text, bool follows_last_link,
                                  bool is_rooted_at_folder = false);
  std::optional<FilePlace> follow(const PathArgument& path, bool is_rooted_at_folder = false);
  void note(const std::optional<FilePlace>& place, PathUse use);
  void note_listing(const FilePlace& folder);

  void open(PathArgument path, uint64_t flags, bool is_rooted_at_folder);
  void execute(const PathArgument& path);
  void rename(const SystemCall& call);
  void move_tree(const FilePlace& from, const FilePlace& to);
  void mount(const SystemCall& call);
  void use_socket(bool binds);
  // These are about a socket or a named pipe.
  void make_endpoint(const std::optional<FilePlace>& place);
  void use_endpoint(const FilePlace& place, const std::string& path);
  std::pair<FileIdentity, std::string> folder_and_name(const FilePlace& place) const;

  const FileView& m_files = system_files();
  PathResolver m_resolver;
  KnownFolders m_known_folders{m_files, m_resolver};
  AccessLog& m_log;
  OwnSockets m_sockets;
  FilePlace m_own_root;
  bool m_mounts_may_differ = false;  // from this process's own, in some observed process
  bool m_has_no_new_privileges = false;
  bool m_has_withheld_privileges = false;

  // These belong to the call in hand.
  pid_t m_thread = 0;
  std::string m_self;
  std::array<uint64_t, 6> m_arguments{};
  std::string m_doubt;
};

}  // namespace proctor
