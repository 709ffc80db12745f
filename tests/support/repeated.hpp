#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace proctor::testing {

// Joins `count` copies of the piece. In each copy, `@` is replaced by the copy's number, counted from 0.
inline std::string repeated(std::string_view piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += replace_all(piece, "@", std::to_string(i));
  }
  return text;
}

}  // namespace proctor::testing
