#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "git/git.hpp"
#include "git/source_stamps.hpp"

namespace proctor {

// Notices whether a project is still what it was: its branch, its commit, its sources and its waive file.
// Outside git, the sources are the files that the project's folder held at the start.
class SourceWatch {
 public:
  // Fails if git cannot say what state the checkout is in.
  static Result<SourceWatch> begin(const Project& project, const Config& config);

  // Names something that has changed since `begin`, such as "the branch".
  std::optional<std::string> first_change() const;

 private:
  SourceWatch() = default;
  void stamp_all_files();

  std::string m_root;
  std::vector<std::string> m_outputs;
  std::string m_branch;
  SourceState m_sources;
  std::optional<SourceStamps> m_source_stamps;  // set in a checkout
  std::map<std::string, std::string> m_stamps;  // of the files that git may not watch, by their path
};

}  // namespace proctor
