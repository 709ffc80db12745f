#include "base/shell_words.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

struct ShellWords {
  std::vector<std::string> words;
  std::vector<size_t> starts;
  char open_quote = '\0';
};

ShellWords scan_words(std::string_view text) {
  ShellWords found;
  auto& [words, starts, quote] = found;
  bool in_word = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == '\0' && is_blank(c)) {
      in_word = false;
      continue;
    }
    if (!in_word) {
      words.emplace_back();
      starts.push_back(i);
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

std::optional<std::string> shell_operator_warning(std::string_view text) {
  const ShellWords found = scan_words(text);
  for (const std::string name : {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}) {
    for (size_t i = 1; i < found.words.size(); ++i) {
      if (found.words[i] == name && text.substr(found.starts[i]).starts_with(name + " ")) {
        return "no shell runs this command, so '" + name +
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
