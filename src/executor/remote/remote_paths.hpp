#pragma once

#include <string>

namespace proctor {

// Where a host keeps what belongs to a run. All paths are absolute.
struct RemotePaths {
  std::string folder;     // holds a folder for each job, and the logs
  std::string workspace;  // the copy of `Remote::workspace()`
  std::string program;    // the agent
};

// Replaces each of the paths in `from` by its counterpart, wherever it occurs in the text.
std::string replace_paths(const std::string& text, const RemotePaths& from, const RemotePaths& to);

}  // namespace proctor
