#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Records when each source file was last written. Unlike a digest of the content, this also shows a file that
// was changed and then changed back, while a test may have read it.
class SourceStamps {
 public:
  // `outputs` are absolute paths of files and folders that Proctor itself writes.
  SourceStamps(std::string root, const std::vector<std::string>& outputs);

  // Set if git could not list the files. The stamps are then of no use.
  const std::optional<Error>& error() const { return m_error; }
  // Returns the name of a file that has been written or deleted since the stamps were taken.
  std::optional<std::string> first_change() const;

 private:
  std::string m_root;
  std::optional<Error> m_error;
  std::vector<std::pair<std::string, std::string>> m_files;  // name and stamp
};

}  // namespace proctor
