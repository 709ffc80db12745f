#include "trtllm/groovy_values.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"

namespace proctor {
namespace {

class GroovyEvaluator {
 public:
  GroovyEvaluator(const std::vector<GroovyToken>& tokens, size_t& position, GroovyContext& context, int depth)
      : m_tokens(tokens), m_position(position), m_context(context), m_depth(depth) {}

  GroovyValue expression() {
    if (m_depth > k_deepest) {
      skip_token();
      return {};
    }
    ++m_depth;
    GroovyValue value = sum();
    if (peek().is("..") || peek().is("..<")) {
      const int excluded = take().is("..<") ? 1 : 0;
      value = range(value, sum(), excluded);
    }
    --m_depth;
    // An unsupported operator makes the whole expression unknown. Only `?` may also begin the next line.
    if (peek().is("?") ||
        (peek().kind == GroovyToken::Kind::symbol && !contains(",:;)]}", peek().text) && continues_line())) {
      return {.line = value.line};
    }
    return value;
  }

 private:
  using ValueKind = GroovyValue::Kind;

  static constexpr int k_deepest = 64;
  static constexpr size_t k_longest = 10'000;
  static constexpr long long k_largest = 1'000'000;
  static constexpr size_t k_bytes_per_step = 16;

  void count_steps(size_t steps) { m_context.steps_left -= std::min(steps, m_context.steps_left); }
  void count_text(const std::string& text) { count_steps(1 + text.size() / k_bytes_per_step); }
  // Counts the steps for copying a value. Returns false if the value is nested past the depth limit, which
  // can happen through variables.
  bool count_copy(const GroovyValue& value, int depth = 0) {
    count_text(value.text);
    return depth <= k_deepest && std::ranges::all_of(value.items, [&](const GroovyValue& item) {
             return count_copy(item, depth + 1);
           });
  }

  // Once no steps are left, this returns the `end` token, which stops every loop.
  const GroovyToken& peek(size_t ahead = 0) const {
    return m_context.steps_left > 0 && m_position + ahead < m_tokens.size() ? m_tokens[m_position + ahead]
                                                                            : m_tokens.back();
  }
  bool at_end() const { return peek().kind == GroovyToken::Kind::end; }
  bool continues_line() const { return m_position > 0 && peek().line == m_tokens[m_position - 1].line; }
  const GroovyToken& take() {
    const GroovyToken& token = peek();
    m_position += at_end() ? 0 : 1;
    count_text(token.text);
    return token;
  }
  bool accept(std::string_view symbol) { return peek().is(symbol) && (take(), true); }
  bool at_closing_bracket() const { return at_end() || peek().is(")") || peek().is("]") || peek().is("}"); }

  // Skips one token. If the token opens a bracket, skips to the matching closing bracket.
  void skip_token() {
    int open = 0;
    do {
      open += peek().is("(") || peek().is("[") || peek().is("{") ? 1 : at_closing_bracket() ? -1 : 0;
      take();
    } while (open > 0 && !at_end());
  }

  GroovyValue item() {
    GroovyValue value = expression();
    while (!at_closing_bracket() && !peek().is(",") && !peek().is(":")) {
      value = {.line = value.line};
      skip_token();
    }
    return value;
  }

  // Reads the items of a list, a map or a call, up to and including the closing bracket.
  GroovyValue collection(int line) {
    GroovyValue value{ValueKind::list, line};
    while (!at_closing_bracket()) {
      if (accept(":")) {
        value.kind = ValueKind::map;
      } else if (peek().kind == GroovyToken::Kind::word && peek(1).is(":") &&
                 (value.items.empty() || value.is(ValueKind::map))) {
        value.items.push_back({ValueKind::text, peek().line, take().text});
      } else if (!accept(",")) {
        value.items.push_back(item());
      }
    }
    take();
    return value;
  }

  GroovyValue range(const GroovyValue& from, const GroovyValue& to, int excluded) {
    GroovyValue value{.line = from.line};
    if (from.is(ValueKind::number) && to.is(ValueKind::number) && from.number <= to.number &&
        to.number - from.number < static_cast<long long>(k_longest)) {
      value.kind = ValueKind::list;
      count_steps(static_cast<size_t>(to.number - from.number));
      for (long long i = from.number; i <= to.number - excluded; ++i) {
        value.items.push_back({.kind = ValueKind::number, .line = from.line, .number = i});
      }
    }
    return value;
  }

  static std::optional<std::string> as_text(const GroovyValue& value) {
    return value.is(ValueKind::number) ? std::to_string(value.number)
           : value.is(ValueKind::text) ? std::optional(value.text)
                                       : std::nullopt;
  }

  // Arithmetic on two small numbers cannot overflow.
  static bool is_small(const GroovyValue& value) {
    return value.is(ValueKind::number) && std::abs(value.number) <= k_largest;
  }

  GroovyValue sum() {
    GroovyValue value = product();
    while ((peek().is("+") || peek().is("-")) && continues_line()) {
      const bool adds = take().is("+");
      const GroovyValue other = product();
      if (is_small(value) && is_small(other)) {
        value.number += adds ? other.number : -other.number;
      } else if (adds && value.is(ValueKind::text) && as_text(other) && value.text.size() < k_longest) {
        value.text += *as_text(other);
      } else if (adds && value.is(ValueKind::map) && other.is(ValueKind::map) &&
                 value.items.size() < k_longest) {
        value.items.insert(value.items.end(), other.items.begin(), other.items.end());
      } else {
        value = {.line = value.line};
      }
    }
    return value;
  }

  GroovyValue product() {
    GroovyValue value = chain();
    while (accept("*")) {
      const GroovyValue other = chain();
      value = is_small(value) && is_small(other)
                  ? GroovyValue{ValueKind::number, value.line, "", value.number * other.number}
                  : GroovyValue{.line = value.line};
    }
    return value;
  }

  GroovyValue chain() {
    GroovyValue value = primary();
    while (accept(".")) {
      const std::string method = take().text;
      GroovyValue call = peek().is("(") && continues_line() ? collection(take().line) : GroovyValue{};
      if (method == "collectEntries" && value.is(ValueKind::list) && peek().is("{")) {
        value = collect_entries(value);
      } else if (method != "toString" && call.is(ValueKind::list)) {
        value = {ValueKind::call, value.line, method, 0, std::move(call.items)};
      } else if (method != "toString") {
        value = {.line = value.line};
      }
    }
    return value;
  }

  // Evaluates `collectEntries` by parsing its closure again for each item.
  GroovyValue collect_entries(const GroovyValue& source) {
    const size_t open = m_position;
    const bool named = peek(2).is("->");
    const std::string name = named ? peek(1).text : "it";
    GroovyValue shadowed = std::exchange(m_context.variables[name], {});
    GroovyValue map{ValueKind::map, source.line};
    for (const GroovyValue& each : source.items) {
      count_text(name);
      m_context.variables[name] = each;
      m_position = open + (named ? 3 : 1);
      while (peek().is("def") && peek(2).is("=")) {
        const std::string& local = peek(1).text;
        count_text(local);
        m_position += 3;
        m_context.variables[local] = expression();
        accept(";");
      }
      accept("return");
      const GroovyValue entry = expression();
      if (!peek().is("}") || entry.items.size() != 2 || entry.is(ValueKind::call) ||
          map.items.size() > 2 * k_longest) {
        map = {.line = source.line};
        break;
      }
      map.items.insert(map.items.end(), entry.items.begin(), entry.items.end());
    }
    m_context.variables[name] = std::move(shadowed);
    m_position = open;
    skip_token();
    return map;
  }

  GroovyValue interpolate(const GroovyToken& token) {
    GroovyValue value{ValueKind::text, token.line};
    std::string_view rest = token.text;
    for (size_t dollar = rest.find('$'); dollar != std::string_view::npos; dollar = rest.find('$')) {
      value.text += rest.substr(0, dollar);
      rest.remove_prefix(dollar + 1);
      const bool braced = rest.starts_with('{');
      const auto length = static_cast<size_t>(
          std::ranges::find_if(rest,
                               [&](char c) { return braced ? c == '}' : !is_alphanumeric(c) && c != '_'; }) -
          rest.begin());
      const auto inner = groovy_tokens(braced ? rest.substr(1, length - 1) : rest.substr(0, length));
      size_t position = 0;
      const auto part = as_text(GroovyEvaluator(inner, position, m_context, m_depth).expression());
      if (!part || value.text.size() > k_longest) {
        return {.line = token.line};
      }
      value.text += *part;
      rest.remove_prefix(std::min(length + (braced ? 1 : 0), rest.size()));
    }
    value.text += rest;
    return value;
  }

  GroovyValue named_value(const GroovyToken& token) {
    if (token.is("true") || token.is("false") || token.is("null")) {
      return {token.is("null") ? ValueKind::null : ValueKind::boolean, token.line, "",
              token.is("true") ? 1 : 0};
    }
    if (peek().is("(") && continues_line()) {
      return {ValueKind::call, token.line, token.text, 0, collection(take().line).items};
    }
    const auto known = m_context.variables.find(token.text);
    GroovyValue value =
        known != m_context.variables.end() && count_copy(known->second) ? known->second : GroovyValue{};
    value.line = token.line;
    return value;
  }

  GroovyValue primary() {
    const GroovyToken& token = peek();
    if (accept("[")) {
      return collection(token.line);
    }
    if (accept("(")) {
      GroovyValue inner = collection(token.line);
      return inner.items.size() == 1 ? std::move(inner.items.front()) : GroovyValue{.line = token.line};
    }
    if (!at_closing_bracket()) {
      skip_token();
    }
    if (token.kind == GroovyToken::Kind::word) {
      return named_value(token);
    }
    if (token.kind == GroovyToken::Kind::template_text) {
      return interpolate(token);
    }
    if (token.kind == GroovyToken::Kind::text) {
      return {ValueKind::text, token.line, token.text};
    }
    const auto number = parse_integer(token.text);
    return number && *number <= k_largest ? GroovyValue{ValueKind::number, token.line, "", *number}
                                          : GroovyValue{.line = token.line};
  }

  const std::vector<GroovyToken>& m_tokens;
  size_t& m_position;
  GroovyContext& m_context;
  int m_depth;
};

}  // namespace

GroovyValue read_groovy_value(const std::vector<GroovyToken>& tokens, size_t& position,
                              GroovyContext& context) {
  GroovyValue value = GroovyEvaluator(tokens, position, context, 0).expression();
  return context.steps_left > 0 ? std::move(value) : GroovyValue{};
}

}  // namespace proctor
