#include "trtllm/groovy_tokens.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// Returns the length of the string literal at the start of `text`, with its quotes.
size_t groovy_string_length(std::string_view text, std::string_view quote) {
  int open_braces = 0;  // counts the braces of a ${...}, which may hold quotes of its own
  for (size_t i = quote.size(); i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '\n' && quote.size() == 1) {
      return i;
    } else if (text[i] == '{' && quote.front() == '"' &&
               (open_braces > 0 || (text[i - 1] == '$' && text[i - 2] != '\\'))) {
      ++open_braces;
    } else if (open_braces > 0) {
      open_braces -= text[i] == '}' ? 1 : 0;
    } else if (text.substr(i).starts_with(quote)) {
      return i + quote.size();
    }
  }
  return text.size();
}

// After a value, a slash is a division. Anywhere else it opens a regular expression.
bool may_start_value(const std::vector<GroovyToken>& before) {
  return before.empty() || before.back().is("return") ||
         (before.back().kind == GroovyToken::Kind::symbol && !contains(")]}", before.back().text));
}

}  // namespace

std::vector<GroovyToken> groovy_tokens(std::string_view source) {
  using TokenKind = GroovyToken::Kind;
  std::vector<GroovyToken> tokens;
  int line = 1;
  while (!source.empty()) {
    const char first = source.front();
    size_t length = 1;
    if (source.starts_with("//") || source.starts_with("#!")) {
      length = std::min(source.find('\n'), source.size());
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/", 2), source.size() - 2) + 2;
    } else if (first == '"' || first == '\'' || (first == '/' && may_start_value(tokens))) {
      const std::string_view quote = source.substr(0, source.starts_with(std::string(3, first)) ? 3 : 1);
      length = groovy_string_length(source, quote);
      std::string_view inner = source.substr(quote.size(), length - quote.size());
      inner.remove_suffix(inner.ends_with(quote) ? quote.size() : 0);
      tokens.push_back({first == '"' ? TokenKind::template_text : TokenKind::text, std::string(inner), line});
    } else if (is_alphanumeric(first) || first == '_') {
      length = static_cast<size_t>(
          std::ranges::find_if(source, [](char c) { return !is_alphanumeric(c) && c != '_'; }) -
          source.begin());
      tokens.push_back({is_digit(first) ? TokenKind::number : TokenKind::word,
                        std::string(source.substr(0, length)), line});
    } else if (!is_blank(first)) {
      for (const std::string_view symbol :
           {"+=", "-=", "==", "!=", "<=", ">=", "=~", "->", "..", "<<", "..<"}) {
        length = source.starts_with(symbol) ? symbol.size() : length;
      }
      tokens.push_back({TokenKind::symbol, std::string(source.substr(0, length)), line});
    }
    line += static_cast<int>(std::ranges::count(source.substr(0, length), '\n'));
    source.remove_prefix(length);
  }
  tokens.push_back({TokenKind::end, "", line});
  return tokens;
}

}  // namespace proctor
