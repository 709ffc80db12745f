#include "inputs/program_digests.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/digest.hpp"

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

}  // namespace proctor
