#pragma once

// The JSON Web Token with which a GitHub App proves who it is.

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

// `key` is an RSA private key in PEM form, whose line breaks may be written as \n. `app_id` is the App's id
// or its client id. An error never quotes the key.
Result<std::string> app_web_token(const std::string& app_id, std::string_view key, WallTime now);

}  // namespace proctor
