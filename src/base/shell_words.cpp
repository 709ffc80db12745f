#include "base/shell_words.hpp"

#include <algorithm>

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

}  // namespace proctor
