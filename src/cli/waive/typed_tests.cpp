#include "cli/waive/typed_tests.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

Result<std::string> read_standard_input() {
  constexpr size_t k_chunk_bytes = 65'536;
  std::string bytes;
  std::array<char, k_chunk_bytes> chunk{};
  while (bytes.size() <= k_max_file_bytes) {
    const ssize_t count = ::read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count == 0) {
      return bytes;
    }
    if (count < 0 && errno != EINTR) {
      return fail(ErrorKind::system, system_error_text());
    }
    bytes.append(chunk.data(), count < 0 ? 0 : static_cast<size_t>(count));
  }
  return fail(ErrorKind::invalid_input, "it is larger than the limit of 64 MiB");
}

}  // namespace

UseCaseResult<void> read_piped_tests(std::vector<std::string>& tests) {
  if (std::erase(tests, "-") == 0) {
    return {};
  }
  const auto text = read_standard_input().and_then(decode_text);
  if (!text) {
    return reject("standard input: " + text.error().message);
  }
  for (const std::string_view line : lines(*text)) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) {
      tests.emplace_back(trim(line));
    }
  }
  return tests.empty() ? nothing_selected("standard input names no test") : UseCaseResult<void>{};
}

}  // namespace proctor
