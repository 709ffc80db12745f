#include "process/line_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

Result<> write_to(const std::string& path, int flags, std::string_view text) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666));
  if (!file || !write_all(file.get(), text) || (!text.empty() && ::fdatasync(file.get()) != 0)) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", path, system_error_text()));
  }
  return {};
}

}  // namespace

Result<> create_empty_file(const std::string& path) {
  return write_to(path, O_CREAT | O_TRUNC, "");
}

Result<> append_line(const std::string& path, const std::string& line) {
  return write_to(path, O_APPEND, line + "\n");
}

std::vector<std::string> LineReader::read() {
  const Descriptor file(::open(m_path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 65536> buffer;
  ssize_t count = 0;
  while (file && (count = ::pread(file.get(), buffer.data(), buffer.size(),
                                  m_offset + static_cast<off_t>(text.size()))) > 0) {
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  // NFS may show the new length before the data, which then reads as zeros.
  text.resize(std::min(text.size(), text.find('\0')));
  text.resize(text.rfind('\n') + 1);
  m_offset += static_cast<off_t>(text.size());
  m_last_read = steady_now();
  m_last_growth = text.empty() ? m_last_growth : m_last_read;
  const auto found = lines(text);
  return {found.begin(), found.end()};
}

std::vector<std::string> LineReader::read_with_backoff() {
  constexpr double k_share_of_quiet = 0.05;
  constexpr Seconds k_longest_pause{0.5};
  const Seconds now = steady_now();
  const bool due = now - m_last_read >= std::min((now - m_last_growth) * k_share_of_quiet, k_longest_pause);
  return due ? read() : std::vector<std::string>{};
}

}  // namespace proctor
