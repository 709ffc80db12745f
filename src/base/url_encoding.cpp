#include "base/url_encoding.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    encoded += is_alphanumeric(c) || contains("-._~", {&c, 1})
                   ? std::string{c}
                   : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace proctor
