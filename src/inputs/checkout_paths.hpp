#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "git/work_tree.hpp"
#include "inputs/checkout.hpp"

namespace proctor {

// Running a Python test leaves these folders behind, whether or not the project ignores them.
bool is_python_cache_folder(std::string_view name);

// Says which paths of a checkout count: those that git tracks or does not ignore, except what Proctor, Python
// and the steps write. Paths are relative to the checkout's top, which is "". A folder's path ends in a
// slash.
class CheckoutPaths {
 public:
  static Result<CheckoutPaths> open(const CheckoutOptions& options);

  std::string absolute(std::string_view path) const { return m_top + std::string(path); }
  // Returns nothing for a path outside the checkout. The result has no final slash.
  std::optional<std::string> from_absolute(const std::string& real_path) const;
  // The path as the project's settings write it. The root and the folders above it are "/".
  std::string from_root(std::string_view path) const;
  // The project's root.
  const std::string& root() const { return m_root; }
  const std::vector<std::string>& own_paths() const { return m_own_paths; }

  // From now on, the submodule or nested repository in `folder` decides about the paths in it.
  Result<> add_repository(const std::string& folder);
  // Ends the processes that answer for such repositories. They start again when needed.
  void release_repositories();

  // True if Proctor or a step writes this path.
  bool is_written_by_run(std::string_view path) const;
  // Says for each of these paths, all directly in `folder`, whether it counts.
  Result<std::vector<bool>> which_count(const std::string& folder, const std::vector<std::string>& paths);

 private:
  struct Repository {
    TrackedPaths tracked;
    std::unique_ptr<IgnoreQuery> ignored;
  };

  void add_own_path(const std::string& path);
  std::string question_about(const std::string& path) const;

  std::string m_top;  // absolute, with a final slash
  std::string m_root;
  std::vector<std::string> m_own_paths;
  std::vector<std::string> m_outputs;
  std::map<std::string, Repository, std::less<>> m_repositories;
};

}  // namespace proctor
