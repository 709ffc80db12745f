#include "process/exchange.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"

namespace proctor {

Result<> offer_file(const std::string& path, std::string_view content, bool writable) {
  std::error_code ignored;  // if the folder is missing, `open` fails below
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const std::string draft = path + "." + random_token();
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), content) || ::fchmod(file.get(), writable ? 0666 : 0644) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", path, system_error_text()));
  }
  return {};
}

std::string collect_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  const bool plain = file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  std::string content = plain ? read_file(fmt::format("/proc/self/fd/{}", file.get())).value_or("") : "";
  ::unlink(path.c_str());
  return content;
}

OpenCreation::OpenCreation(bool wanted) : m_mask(::umask(0)) {
  ::umask(wanted ? 0 : m_mask);
}

OpenCreation::~OpenCreation() {
  ::umask(m_mask);
}

}  // namespace proctor
