#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct GroovyToken {
  enum class Kind { word, number, text, template_text, symbol, end };

  Kind kind = Kind::end;
  std::string text;  // of a string, without its quotes
  int line = 0;

  bool is(std::string_view wanted) const {
    return (kind == Kind::symbol || kind == Kind::word) && text == wanted;
  }
};

// Without comments, and closed by an `end` token. Never fails: a string that is left open ends with its line.
std::vector<GroovyToken> groovy_tokens(std::string_view source);

}  // namespace proctor
