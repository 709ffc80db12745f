#pragma once

// Decides which environment variables hold secrets.

#include <string>
#include <string_view>
#include <vector>

#include "base/secret_mask.hpp"
#include "process/process.hpp"

namespace proctor {

// No process that Proctor starts inherits one of Proctor's own secrets. These are its keys and passwords, and
// the variables that were added, which hold the addresses and headers of webhooks.
bool is_own_secret(std::string_view name);
void add_own_secrets(const std::vector<std::string>& names);

// True if the variable is named like a secret or matches one of `patterns`, unless its value is short, a
// common word, a count or a path. Masking those would hide ordinary output.
bool holds_secret(std::string_view name, std::string_view value, const std::vector<std::string>& patterns);

SecretValues secrets_among(const Environment& variables, const std::vector<std::string>& patterns);
// The secrets in this process's environment, and those in `added`.
SecretValues visible_secrets(const Environment& added, const std::vector<std::string>& patterns);

}  // namespace proctor
