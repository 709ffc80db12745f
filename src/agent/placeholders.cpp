#include "agent/placeholders.hpp"

namespace proctor {

std::string fill_placeholder(std::string_view text, std::string_view placeholder, std::string_view value) {
  std::string filled;
  size_t done = 0;
  for (size_t at = text.find(placeholder); at != std::string_view::npos;
       at = text.find(placeholder, at + 1)) {
    if (at == 0 || text[at - 1] != '$') {
      filled.append(text.substr(done, at - done)).append(value);
      done = at + placeholder.size();
    }
  }
  return filled.append(text.substr(done));
}

}  // namespace proctor
