#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace proctor {

// These four functions return lower-case hexadecimal digits.
std::string sha256(std::string_view bytes);
Result<std::string> sha256_of_file(const std::string& path);
std::string hmac_sha256(std::string_view key, std::string_view message);
std::string random_token();

std::string base64(std::string_view bytes);
std::string sha256_base64(std::string_view bytes);

// Compares two secrets. The time that it takes does not reveal where they differ.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace proctor
