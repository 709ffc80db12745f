#include "base/shell_words.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {

Result<std::vector<std::string>> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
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
  if (quote != '\0') {
    return fail(std::string("the quote ") + quote +
                " is never closed; close it, or put a backslash before it");
  }
  return words;
}

std::optional<std::string> shell_operator_warning(std::string_view text) {
  for (const std::string_view name : {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}) {
    const std::string spaced = " " + std::string(name) + " ";
    for (size_t at = text.find(spaced); at != std::string_view::npos; at = text.find(spaced, at + 1)) {
      if (split_words(text.substr(0, at))) {  // no quote is open here
        return "no shell runs this command, so '" + std::string(name) +
               "' is a mere argument; write sh -c '...', or quote it";
      }
    }
  }
  return std::nullopt;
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
