#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct GroovyToken {
  enum class Kind { word, number, text, template_text, symbol, end };

  Kind kind = Kind::end;
  std::string text;  // for a string, without its quotes
  int line = 0;

  bool is(std::string_view wanted) const {
    return (kind == Kind::symbol || kind == Kind::word) && text == wanted;
  }
};

// Splits Groovy source into tokens. Comments are dropped, and the last token has the kind `end`. It never
// fails: an unclosed string ends with its line.
std::vector<GroovyToken> groovy_tokens(std::string_view source);

}  // namespace proctor
