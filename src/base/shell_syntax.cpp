#include "base/shell_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/shell_words.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_operator_characters = "&|;<>";

// Returns the variable's name at the start of the text, or an empty text.
std::string_view leading_variable(std::string_view text) {
  if (text.empty() || is_digit(text.front())) {
    return {};
  }
  return {text.begin(), std::ranges::find_if(text, [](char c) { return !is_alphanumeric(c) && c != '_'; })};
}

// True for "NAME=value command".
bool starts_with_assignment(std::string_view text) {
  const size_t length = leading_variable(text).size();
  return length > 0 && text.substr(length).starts_with('=') && std::ranges::any_of(text, is_blank);
}

std::string_view leading_substitution(std::string_view text) {
  if (text.starts_with('`')) {
    return text.substr(0, 1);
  }
  if (text.starts_with("$(") || text.starts_with("${")) {
    return text.substr(0, 2);
  }
  const size_t length = text.starts_with('$') ? leading_variable(text.substr(1)).size() : 0;
  return text.substr(0, length > 0 ? length + 1 : 0);
}

bool is_interpreter(std::string_view word) {
  const std::string_view name = word.substr(word.rfind('/') + 1);
  return (name.ends_with("sh") && !contains(name, ".")) || name.starts_with("python") || name == "su" ||
         name == "flock";
}

// After an interpreter, the word that follows -c, -ec and the like is a script.
bool is_script_option(std::string_view word) {
  return word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
}

bool is_operator_word(const std::string& word) {
  constexpr std::array<std::string_view, 15> k_operators{"&&", "||", "|",  "|&", ";",   "&",    "<",  ">",
                                                         ">>", "&>", "1>", "2>", "2>>", "2>&1", ">&2"};
  return std::ranges::find(k_operators, word) != k_operators.end();
}

// Returns the shell syntax with which one item of a YAML sequence starts, as in "&& b", ">log" and "$HOME/x".
std::string_view leading_syntax(std::string_view word) {
  for (const std::string_view joiner : {"&& ", "|| ", "| ", "; "}) {
    if (word.starts_with(joiner)) {
      return trim(joiner);
    }
  }
  // A version such as ">=1.2" or ">2" is no redirection.
  const size_t target = word.starts_with('>') ? word.find_first_not_of("> ") : std::string_view::npos;
  if (target != std::string_view::npos && word[target] != '=' && !is_digit(word[target])) {
    return word.substr(0, 1);
  }
  return leading_substitution(word);
}

Result<> needs_shell(std::string_view syntax, std::string_view script, std::string_view otherwise) {
  return fail(ErrorKind::invalid_input,
              fmt::format("no shell runs this command, so '{}' would have no effect; write sh -c {}, or {}",
                          abridged(syntax, 40), abridged(quote_word(script), 400), otherwise));
}

Result<> assignment_needs_shell(std::string_view script) {
  return needs_shell(std::string(leading_variable(script)) + "=", script, "put 'env' before it");
}

}  // namespace

std::optional<std::string> find_shell_syntax(std::string_view text) {
  char quote = '\0';
  size_t quote_start = 0;
  size_t word_start = 0;
  bool quote_has_blank = false;
  bool has_interpreter = false;
  bool in_script = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::string_view rest = text.substr(i);
    if (quote == '\'' && c != quote) {
      continue;
    }
    if (quote != '\0' && c == quote) {
      quote = '\0';
    } else if (c == '\\') {
      ++i;
    } else if (const auto found = leading_substitution(rest); !found.empty()) {
      // Within quoted prose, a `$` or a backtick is most likely meant literally.
      const bool in_prose = quote == '"' && quote_has_blank && i != quote_start + 1 && found != "$(";
      if (in_prose || (quote == '"' && in_script)) {
        continue;
      }
      return std::string(found);
    } else if (quote == '\0' && (c == '\'' || c == '"')) {
      quote = c;
      quote_start = i;
      quote_has_blank = std::ranges::any_of(rest.substr(0, rest.find(c, 1)), is_blank);
    } else if (quote == '\0' && contains(k_operator_characters, rest.substr(0, 1))) {
      return std::string(rest.substr(0, rest.find_first_not_of(k_operator_characters)));
    } else if (quote == '\0' && is_blank(c)) {
      if (const std::string_view word = text.substr(word_start, i - word_start); !word.empty()) {
        in_script = has_interpreter && is_script_option(word);
        has_interpreter = has_interpreter || is_interpreter(word);
      }
      word_start = i + 1;
    }
  }
  return std::nullopt;
}

Result<> check_needs_no_shell(std::string_view text, bool starts_with_program) {
  text = trim(text);
  if (const auto syntax = find_shell_syntax(text)) {
    return needs_shell(*syntax, text, "put it in single quotes to pass it on");
  }
  return starts_with_program && starts_with_assignment(text) ? assignment_needs_shell(text) : Result<>{};
}

Result<> check_needs_no_shell(const std::vector<std::string>& words) {
  std::string script;
  std::string_view first_operator;
  bool in_find_action = false;   // `find` takes a ";" as the end of an action
  bool has_interpreter = false;  // its arguments may be scripts
  for (const std::string& word : words) {
    const std::string_view syntax = is_operator_word(word) ? std::string_view(word)
                                    : has_interpreter      ? std::string_view()
                                                           : leading_syntax(word);
    const bool is_operator = !syntax.empty() && !(in_find_action && word == ";");
    has_interpreter = has_interpreter || is_interpreter(word);
    in_find_action = word == "-exec" || word == "-execdir" || (in_find_action && word != ";");
    first_operator = is_operator && first_operator.empty() ? syntax : first_operator;
    script += script.empty() ? "" : " ";
    script += is_operator ? word : quote_word(word);
  }
  if (!first_operator.empty()) {
    return needs_shell(first_operator, script,
                       "write the command as one text, with the word in single quotes, to pass it on");
  }
  return starts_with_assignment(script) ? assignment_needs_shell(script) : Result<>{};
}

}  // namespace proctor
