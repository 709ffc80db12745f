#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

inline constexpr size_t k_max_file_bytes = size_t{64} << 20U;

// The text of errno.
std::string system_error_text();
std::optional<std::string> environment_value(const char* name);

// Refuses more than k_max_file_bytes.
Result<std::string> read_file(const std::string& path);
// At most the last `bytes` bytes.
Result<std::string> read_file_tail(const std::string& path, size_t bytes);

// Readers see the old content or the new, never a part. Missing folders are made, links are followed,
// and a file's mode is kept. A device or pipe is written in place.
Result<> write_file_atomically(const std::string& path, std::string_view content);
Result<> append_to_file(const std::string& path, std::string_view content);
// Says beforehand whether `write_file_atomically` can be expected to work; changes nothing.
Result<> check_writable(const std::string& path);

bool write_all(int fd, std::string_view bytes);

}  // namespace proctor
