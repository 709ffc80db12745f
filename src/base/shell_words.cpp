#include "base/shell_words.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

struct ShellWords {
  std::vector<std::string> words;
  char open_quote = '\0';
};

ShellWords scan_words(std::string_view text) {
  ShellWords found;
  auto& [words, quote] = found;
  bool in_word = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == '\0' && is_blank(c)) {
      in_word = false;
      continue;
    }
    if (!in_word) {
      words.emplace_back();
      in_word = true;
    }
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == '\0' || (quote == '"' && contains("\"\\$`", text.substr(i + 1, 1))));
    if (escapes) {
      words.back() += text[++i];
    } else if (quote == '\0' && (c == '\'' || c == '"')) {
      quote = c;
    } else if (quote != '\0' && c == quote) {
      quote = '\0';
    } else {
      words.back() += c;
    }
  }
  return found;
}

// `printf` works in every shell, unlike $'...'. But a substitution drops a final newline.
std::string escaped_bytes(std::string_view bytes) {
  std::string escapes;
  for (const char byte : bytes) {
    escapes += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return bytes.ends_with('\n') ? "$'" + escapes + "'" : "\"$(printf '" + escapes + "')\"";
}

std::string shown_word(std::string_view word) {
  if (printable_line(word) == word) {
    return quote_word(word);
  }
  std::string text;
  while (!word.empty()) {
    const bool is_plain = word.front() >= ' ' && word.front() <= '~';
    const auto* end = std::ranges::find_if(word, [&](char c) { return (c >= ' ' && c <= '~') != is_plain; });
    const std::string_view piece(word.begin(), end);
    text += printable_line(piece) == piece ? quote_word(piece) : escaped_bytes(piece);
    word.remove_prefix(piece.size());
  }
  return text;
}

}  // namespace

Result<std::vector<std::string>> split_words(std::string_view text) {
  ShellWords found = scan_words(text);
  if (found.open_quote != '\0') {
    return fail(ErrorKind::invalid_input, std::string("the quote ") + found.open_quote +
                                              " is never closed; close it, or put a backslash before it");
  }
  return std::move(found.words);
}

std::string quote_word(std::string_view word) {
  const auto plain = [](char c) { return is_alphanumeric(c) || contains("_-+./:=,@%", {&c, 1}); };
  if (!word.empty() && std::ranges::all_of(word, plain)) {
    return std::string(word);
  }
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string quote_words(const std::vector<std::string>& words) {
  std::vector<std::string> quoted(words.size());
  std::ranges::transform(words, quoted.begin(), quote_word);
  return join(quoted, " ");
}

std::string shown_command(const std::vector<std::string>& words) {
  std::vector<std::string> shown(words.size());
  std::ranges::transform(words, shown.begin(), shown_word);
  return join(shown, " ");
}

}  // namespace proctor
