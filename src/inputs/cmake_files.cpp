#include "inputs/cmake_files.hpp"

#include <sys/stat.h>

#include <string_view>

#include "base/files.hpp"
#include "base/text.hpp"
#include "process/file_stamp.hpp"

namespace proctor {
namespace {

// A pull request's link may lead out of its checkout, so none is followed.
void read_ties_in_file(const std::string& path, CtestTies& ties) {
  if (S_ISREG(stamp_of(path).value_or(FileStamp{}).mode)) {
    ties.read(read_file(path).value_or(""));
  }
}

bool is_cmake_source(std::string_view path) {
  return path.ends_with("CMakeLists.txt") || path.ends_with(".cmake") || path.ends_with(".cmake.in");
}

}  // namespace

void read_source_ties(const Snapshot& snapshot, const std::string& root, CtestTies& ties) {
  for (const InputFile& file : snapshot.files) {
    if (is_cmake_source(file.path)) {
      read_ties_in_file(root + "/" + file.path, ties);
    }
  }
}

void read_source_ties(const std::string& folder, CtestTies& ties) {
  for (const auto& [name, is_folder] : list_folder(folder).value_or(FolderEntries{})) {
    const std::string path = folder + "/" + name;
    if (is_folder && name != ".git") {
      read_source_ties(path, ties);
    } else if (is_cmake_source(name)) {
      read_ties_in_file(path, ties);
    }
  }
}

void read_build_ties(const std::string& folder, CtestTies& ties) {
  for (const auto& [name, is_folder] : list_folder(folder).value_or(FolderEntries{})) {
    const std::string path = folder + "/" + name;
    if (is_folder && name != "CMakeFiles" && !name.starts_with('.')) {
      read_build_ties(path, ties);
    } else if (name.ends_with(".cmake") && contains(lower(name), "test")) {
      read_ties_in_file(path, ties);
    }
  }
}

}  // namespace proctor
