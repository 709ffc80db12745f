#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/secret_mask.hpp"

namespace proctor {

// Keeps the files that test processes write to their output folders, as the artifacts of an attempt. One
// process may serve several attempts. Each attempt then gets the files that are new or changed since the one
// before it.
class ArtifactKeeper {
 public:
  static constexpr size_t k_most_listed = 1000;

  // `folder` is made when the first file is kept.
  void begin_attempt(std::string folder);
  void begin_process();

  // Takes the regular files of `source` that it has not seen as they are now, and masks the secrets in them.
  // Links are never followed, because a test in a sandbox could point them at files that it may not read.
  // With `may_move`, nothing needs the files in `source` any more, and they belong to this user.
  Result<> keep(const std::string& source, const SecretMask& mask, bool may_move);

  // The attempt's first `k_most_listed` files, relative to its folder.
  std::vector<std::string> names() const;
  size_t count() const { return m_count; }

 private:
  using Stamp = std::pair<std::uintmax_t, std::filesystem::file_time_type>;

  std::filesystem::path destination_of(const std::string& name);

  std::filesystem::path m_folder;
  std::vector<std::string> m_names;
  size_t m_count = 0;
  // These two are about the current process, and are keyed by the file's name in its output folder.
  std::map<std::string, Stamp> m_seen;
  std::map<std::string, std::string> m_kept_as;
};

}  // namespace proctor
