#pragma once

// Sends files, folders and links as frames, and stores those that arrive.

#include <functional>
#include <optional>
#include <string>

#include "executor/link/connection.hpp"
#include "executor/link/file_tree.hpp"

namespace proctor {

// Sends the files of one folder. The tree and the connection must outlive the tasks that it queues.
struct FileSender {
  Connection& connection;
  const FileTree& tree;
  std::string lane;
  std::string area;
  std::function<void(const Error&)> on_error;  // the other end then never gets the file's end

  // The file is read when its turn comes. It arrives under `prefix` and its path. An absolute link into the
  // tree becomes a relative one, since the tree may lie elsewhere over there.
  void queue(const std::string& path, const std::string& prefix = "") const;
  // Sends a program from anywhere on this machine as `path`.
  void queue_program(const std::string& source, const std::string& path) const;
};

// The path in the tree to which a link at `path` leads; empty for the root. Returns nothing if it leaves the
// tree, or if that depends on other links.
std::optional<std::string> link_destination(const std::string& path, const std::string& target);

// A file, folder or link on its way in. It takes its place only once it is complete.
class IncomingFile {
 public:
  // With `replaces_folders`, a folder in its place is deleted with all that it holds.
  static Result<IncomingFile> begin(const FileTree& tree, const std::string& path, const Frame& header,
                                    bool replaces_folders);
  IncomingFile(IncomingFile&&) = default;
  ~IncomingFile();

  const std::string& path() const { return m_path; }
  const FileStamp& source_stamp() const { return m_source; }
  Result<> append(std::string_view bytes);
  // Returns the stamp that it has here.
  Result<FileStamp> finish();

 private:
  IncomingFile(FileTree tree, std::string path, Descriptor parent, const Frame& header,
               bool replaces_folders);
  bool place_folder() const;
  bool place_draft();

  FileTree m_tree;
  std::string m_path;
  Descriptor m_parent;
  FileStamp m_source;
  bool m_replaces_folders;
  std::string m_draft;
  Descriptor m_file;
};

}  // namespace proctor
