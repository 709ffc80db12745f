#include "trtllm/groovy_structure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace proctor {
namespace {

struct GroovyBrackets {
  std::vector<size_t> ends;  // for an opening bracket, its partner's index, or else that of the last token
  std::optional<size_t> unpaired;
};

GroovyBrackets pair_brackets(const std::vector<GroovyToken>& tokens) {
  GroovyBrackets brackets{std::vector(tokens.size(), tokens.size() - 1)};
  std::vector<size_t> open;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const GroovyToken& token = tokens[i];
    const std::string_view partner = token.is(")") ? "(" : token.is("]") ? "[" : token.is("}") ? "{" : "";
    if (token.is("(") || token.is("[") || token.is("{")) {
      open.push_back(i);
    } else if (!partner.empty()) {
      if (open.empty() || !tokens[open.back()].is(partner)) {
        brackets.unpaired = brackets.unpaired.value_or(open.empty() ? i : open.back());
      }
      if (!open.empty()) {
        brackets.ends[open.back()] = i;
        open.pop_back();
      }
    }
  }
  if (!brackets.unpaired && !open.empty()) {
    brackets.unpaired = open.back();
  }
  return brackets;
}

// If a condition or a loop begins at this token, returns the index of its body's first token.
std::optional<size_t> body_start(const std::vector<GroovyToken>& tokens, const GroovyBrackets& brackets,
                                 size_t at) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return tokens[at].is(word); });
  };
  const size_t start = tokens[at + 1].is("(") ? brackets.ends[at + 1] + 1 : at + 1;
  if (start >= tokens.size()) {
    return std::nullopt;
  }
  const bool is_statement = is_one_of({"if", "else", "for", "while", "switch", "catch"});
  const bool is_loop_call =
      is_one_of({"each", "eachWithIndex", "forEach", "times", "upto", "collect"}) && tokens[start].is("{");
  return is_statement || is_loop_call ? std::optional(start) : std::nullopt;
}

}  // namespace

std::vector<const GroovyToken*> enclosing_controls(const std::vector<GroovyToken>& tokens) {
  struct Body {
    const GroovyToken* keyword;
    size_t start;
  };
  const GroovyBrackets brackets = pair_brackets(tokens);
  // A body without braces is one statement, which is taken to end with its first line.
  const auto has_ended = [&](const Body& body, size_t at) {
    return tokens[body.start].is("{") ? at > brackets.ends[body.start]
                                      : tokens[at].line > tokens[body.start].line;
  };
  std::vector<const GroovyToken*> controls(tokens.size());
  std::vector<Body> open;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    while (!open.empty() && has_ended(open.back(), i)) {
      open.pop_back();
    }
    if (controls[i] != nullptr) {
      open.push_back({controls[i], i});
    }
    controls[i] = open.empty() ? nullptr : open.back().keyword;
    if (const auto start = body_start(tokens, brackets, i)) {
      controls[*start] = &tokens[i];
    }
  }
  return controls;
}

void warn_of_syntax(const std::vector<GroovyToken>& tokens, const Source& source, Diagnostics& diagnostics) {
  int unclosed = 0;
  for (const GroovyToken& token : tokens) {
    if (token.kind == GroovyToken::Kind::unclosed) {
      diagnostics.warning(
          {source.name, token.line},
          fmt::format("not imported: the rest of this {}, because the end of its {} was not found",
                      ++unclosed < k_most_unclosed ? "line" : "file", token.text));
    }
  }
  if (const auto unpaired = pair_brackets(tokens).unpaired; unpaired && unclosed == 0) {
    diagnostics.warning({source.name, tokens[*unpaired].line},
                        fmt::format("this '{}' has no partner, so the stages near it may be incomplete",
                                    tokens[*unpaired].text));
  }
}

}  // namespace proctor
