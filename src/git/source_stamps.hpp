#pragma once

#include <optional>
#include <string>
#include <vector>

namespace proctor {

// When each source file was last written. Unlike a digest of the content, this also shows a file that was
// changed and then changed back, while a test may have read it.
class SourceStamps {
 public:
  // `outputs` are absolute paths of files and folders that Proctor itself writes.
  SourceStamps(std::string root, const std::vector<std::string>& outputs);

  std::string digest() const;
  // A file that has been written or deleted since.
  std::optional<std::string> first_change() const;

 private:
  std::string m_root;
  std::vector<std::pair<std::string, std::string>> m_files;  // name and stamp
};

}  // namespace proctor
