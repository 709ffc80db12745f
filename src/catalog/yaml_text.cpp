#include "catalog/yaml_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {

std::string yaml_scalar(std::string_view text) {
  const auto plain = [](char c) { return is_alphanumeric(c) || contains("_-+./", {&c, 1}); };
  if (!text.empty() && text.front() != '-' && lower(text) != "null" && std::ranges::all_of(text, plain)) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    quoted += c == '"' || c == '\\'                 ? std::string{'\\', c}
              : static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", static_cast<int>(c))
                                                    : std::string{c};
  }
  return quoted + '"';
}

}  // namespace proctor
