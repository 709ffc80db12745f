#include "trtllm/groovy_tokens.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_unclosed = std::string_view::npos;

std::string_view opening_quote(std::string_view text) {
  return text.substr(0, text.starts_with("$/") ? 2 : text.starts_with(std::string(3, text.front())) ? 3 : 1);
}

std::string_view closing_quote(std::string_view opening) {
  return opening == "$/" ? "/$" : opening;
}

size_t groovy_string_length(std::string_view text, int depth);

// Returns the length of the `{...}` at the start of `text`. It is code, so it may hold strings of its own.
size_t interpolation_length(std::string_view text, int depth) {
  int open_braces = 0;
  char previous = '{';
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'' || (c == '/' && contains("(,~=", {&previous, 1}))) {
      const size_t length = groovy_string_length(text.substr(i), depth + 1);
      if (length == k_unclosed) {
        break;
      }
      i += length - 1;
    }
    open_braces += c == '{' ? 1 : c == '}' ? -1 : 0;
    if (open_braces == 0) {
      return i + 1;
    }
    previous = is_blank(c) ? previous : c;
  }
  return k_unclosed;
}

// Returns the length of the string literal at the start of `text`, with its quotes.
size_t groovy_string_length(std::string_view text, int depth) {
  constexpr int k_deepest = 32;
  const std::string_view quote = opening_quote(text);
  for (size_t i = quote.size(); i < text.size() && depth <= k_deepest; ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with(closing_quote(quote))) {
      return i + quote.size();
    }
    if (quote == "$/" ? rest.starts_with("$$") || rest.starts_with("$/") : rest.starts_with('\\')) {
      ++i;
    } else if (rest.starts_with('\n') && quote.size() == 1) {
      break;
    } else if (rest.starts_with("${") && quote.front() == '"') {
      const size_t length = interpolation_length(rest.substr(1), depth);
      if (length == k_unclosed) {
        break;
      }
      i += length;
    }
  }
  return k_unclosed;
}

// After a value, a slash is a division. Anywhere else it opens a regular expression.
bool may_start_value(const std::vector<GroovyToken>& before) {
  if (before.empty()) {
    return true;
  }
  const GroovyToken& last = before.back();
  return last.is("return") || last.is("case") || last.is("assert") ||
         (last.kind == GroovyToken::Kind::symbol && !contains(")]}", last.text) && !last.is("++") &&
          !last.is("--"));
}

class GroovyLexer {
 public:
  explicit GroovyLexer(std::string_view source) : m_rest(source) {}

  std::vector<GroovyToken> read() && {
    while (!m_rest.empty()) {
      const size_t length = read_token();
      m_line += static_cast<int>(std::ranges::count(m_rest.substr(0, length), '\n'));
      m_rest.remove_prefix(length);
    }
    add(TokenKind::end, "");
    return std::move(m_tokens);
  }

 private:
  using TokenKind = GroovyToken::Kind;

  void add(TokenKind kind, std::string_view text) { m_tokens.push_back({kind, std::string(text), m_line}); }
  size_t line_length() const { return std::min(m_rest.find('\n'), m_rest.size()); }

  // This function and the following ones return the length of what they have read.
  size_t read_token() {
    const char first = m_rest.front();
    if (m_rest.starts_with("//") || m_rest.starts_with("#!")) {
      return line_length();
    }
    if (m_rest.starts_with("/*")) {
      const size_t end = m_rest.find("*/", 2);
      return end == k_unclosed ? read_unclosed("/*") : end + 2;
    }
    if (first == '"' || first == '\'' || m_rest.starts_with("$/") ||
        (first == '/' && may_start_value(m_tokens))) {
      return read_string();
    }
    if (is_alphanumeric(first) || first == '_') {
      const auto length = static_cast<size_t>(
          std::ranges::find_if(m_rest, [](char c) { return !is_alphanumeric(c) && c != '_'; }) -
          m_rest.begin());
      add(is_digit(first) ? TokenKind::number : TokenKind::word, m_rest.substr(0, length));
      return length;
    }
    return is_blank(first) ? 1 : read_symbol();
  }

  size_t read_symbol() {
    size_t length = 1;
    for (const std::string_view symbol :
         {"+=", "-=", "*=", "++", "--", "==", "!=", "<=", ">=", "=~", "->", "..", "<<", "..<"}) {
      length = m_rest.starts_with(symbol) ? symbol.size() : length;
    }
    add(TokenKind::symbol, m_rest.substr(0, length));
    return length;
  }

  size_t read_string() {
    const std::string_view quote = opening_quote(m_rest);
    const size_t length = groovy_string_length(m_rest, 0);
    if (length == k_unclosed) {
      return read_unclosed(quote);
    }
    add(quote.front() == '"' ? TokenKind::template_text : TokenKind::text,
        m_rest.substr(quote.size(), length - 2 * quote.size()));
    return length;
  }

  size_t read_unclosed(std::string_view opening) {
    add(TokenKind::unclosed, opening);
    return ++m_unclosed < k_most_unclosed ? line_length() : m_rest.size();
  }

  std::string_view m_rest;
  std::vector<GroovyToken> m_tokens;
  int m_line = 1;
  int m_unclosed = 0;
};

}  // namespace

std::vector<GroovyToken> groovy_tokens(std::string_view source) {
  return GroovyLexer(source).read();
}

std::span<const GroovyToken> function_tokens(const std::vector<GroovyToken>& tokens, std::string_view name) {
  const std::span<const GroovyToken> all(tokens);
  std::optional<size_t> start;
  for (size_t i = 0; i + 2 < all.size(); ++i) {
    if (!all[i].is("def") || all[i + 1].kind != GroovyToken::Kind::word || !all[i + 2].is("(")) {
      continue;
    }
    if (start) {
      return all.subspan(*start, i - *start);
    }
    start = all[i + 1].is(name) ? std::optional(i) : std::nullopt;
  }
  return all.subspan(start.value_or(all.size()));
}

}  // namespace proctor
