#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct GroovyToken {
  enum class Kind { word, number, text, template_text, symbol, unclosed, end };

  Kind kind = Kind::end;
  std::string text;  // for a string, without its quotes
  int line = 0;

  bool is(std::string_view wanted) const {
    return (kind == Kind::symbol || kind == Kind::word) && text == wanted;
  }
};

// Each search for a missing end may read the whole file, so their number is limited.
inline constexpr int k_most_unclosed = 20;

// Splits Groovy source into tokens. Comments are dropped, and the last token has the kind `end`. It never
// fails: a string or comment without an end becomes a token of the kind `unclosed`, and reading goes on in
// the next line. It stops at the last such token that the limit allows.
std::vector<GroovyToken> groovy_tokens(std::string_view source);

// Returns the tokens from `def NAME(` up to the next function, or none if there is no such function.
std::span<const GroovyToken> function_tokens(const std::vector<GroovyToken>& tokens, std::string_view name);

}  // namespace proctor
