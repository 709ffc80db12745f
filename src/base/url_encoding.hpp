#pragma once

#include <string>
#include <string_view>

namespace proctor {

// Writes every byte as %XX, except letters, digits and -._~
std::string url_encoded(std::string_view text);

}  // namespace proctor
