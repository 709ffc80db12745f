#include "inputs/program_digests.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace proctor {

std::string ProgramDigests::of(const Command& command) {
  const std::string path = find_program(command).value_or("");
  struct stat file {};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) {
    return "";
  }
  const auto [known, is_new] = m_digests.try_emplace(fmt::format(
      "{} {} {} {} {}", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec));
  if (is_new) {
    known->second = sha256_of_file(path).value_or(known->first);
  }
  return known->second;
}

const std::string& ProgramDigests::of_build(const std::string& folder) {
  namespace fs = std::filesystem;
  const auto [known, is_new] = m_builds.try_emplace(folder);
  if (!is_new) {
    return known->second;
  }
  std::set<std::string> stamps;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, fs::directory_options::skip_permission_denied, error), end;
       it != end; it.increment(error)) {
    const std::string name = it->path().filename().string();
    if (name == "CMakeFiles" || name == "Testing" || name.starts_with('.')) {
      it.disable_recursion_pending();
    } else if (struct stat file{}; ::stat(it->path().c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
                                   ((file.st_mode & S_IXUSR) != 0 || name.ends_with(".cmake") ||
                                    name.ends_with(".so") || contains(name, ".so."))) {
      stamps.insert(fmt::format("{} {} {} {}", it->path().string(), file.st_size, file.st_mtim.tv_sec,
                                file.st_mtim.tv_nsec));
    }
  }
  known->second = sha256(join({stamps.begin(), stamps.end()}, "\n"));
  return known->second;
}

}  // namespace proctor
