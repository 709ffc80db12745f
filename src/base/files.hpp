#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

inline constexpr size_t k_max_file_bytes = size_t{64} << 20U;

// Returns the message for the current value of errno.
std::string system_error_text();
std::optional<std::string> environment_value(const char* name);

// Fails if the file is larger than k_max_file_bytes. The error's kind is `not_found` if the file is missing.
Result<std::string> read_file(const std::string& path);
// Returns the last `bytes` bytes, or the whole file if it is shorter.
Result<std::string> read_file_tail(const std::string& path, size_t bytes);

// Readers see either the old content or the new, never a part of it. Missing folders are created, symbolic
// links are followed, and an existing file keeps its permissions. A device or pipe is written directly.
Result<> write_file_atomically(const std::string& path, std::string_view content);
Result<> append_to_file(const std::string& path, std::string_view content);
// Checks whether `write_file_atomically` can be expected to succeed, without changing anything.
Result<> check_writable(const std::string& path);

bool write_all(int fd, std::string_view bytes);

}  // namespace proctor
