#include "base/cmake_regex.hpp"

#include <regex.h>

#include "base/text.hpp"

namespace proctor {
namespace {

// In POSIX brackets, this form makes any character ordinary.
std::string collating_symbol(unsigned char c) {
  return {'[', '.', static_cast<char>(c), '.', ']'};
}

// `rest` follows a `[`. Removes the set and its `]` from it.
std::optional<std::string> take_posix_set(std::string_view& rest) {
  const bool negated = rest.starts_with('^');
  rest.remove_prefix(negated ? 1 : 0);
  const size_t end = rest.find(']', 1);
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  std::string set = negated ? "[^" : "[";
  for (size_t i = 0; i < end; ++i) {
    if (rest[i] != '-' || i == 0 || i + 1 == end) {
      set += collating_symbol(rest[i]);
      continue;
    }
    const unsigned char first = rest[i - 1];
    const unsigned char last = rest[++i];
    if (first > last) {
      return std::nullopt;
    }
    for (unsigned c = first; c <= last; ++c) {
      set += collating_symbol(c);
    }
  }
  rest.remove_prefix(end + 1);
  return set + "]";
}

std::string posix_literal(char c) {
  return contains("\\^$.[|()*+?{", {&c, 1}) ? std::string{'\\', c} : std::string{c};
}

std::optional<std::string> posix_expression(std::string_view rest) {
  constexpr int k_most_groups = 31;
  std::string posix;
  int groups = 0;
  int depth = 0;
  bool may_repeat = false;
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    const bool repeats = c == '*' || c == '+' || c == '?';
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    groups += c == '(' ? 1 : 0;
    if ((repeats && !may_repeat) || depth < 0 || groups > k_most_groups || (c == '\\' && rest.empty())) {
      return std::nullopt;
    }
    may_repeat = !repeats && c != '(' && c != '|';
    if (c == '[') {
      const auto set = take_posix_set(rest);
      if (!set) {
        return std::nullopt;
      }
      posix += *set;
    } else if (c == '\\') {
      posix += posix_literal(rest.front());
      rest.remove_prefix(1);
    } else if (c == '^' || c == '$') {
      posix += c == '^' ? "(\\`)" : "(\\')";  // the C library lets ^ and $ match beside some newlines
    } else {
      posix += repeats || contains(".|()", {&c, 1}) ? std::string{c} : posix_literal(c);
    }
  }
  return depth == 0 ? std::optional(posix) : std::nullopt;
}

}  // namespace

struct CmakeRegex::Compiled {
  explicit Compiled(const std::string& posix)
      : valid(::regcomp(&regex, posix.c_str(), REG_EXTENDED | REG_NOSUB) == 0) {}
  Compiled(const Compiled&) = delete;
  ~Compiled() {
    if (valid) {
      ::regfree(&regex);
    }
  }

  regex_t regex{};
  bool valid;
};

std::optional<CmakeRegex> CmakeRegex::compile(std::string_view expression) {
  const auto posix = posix_expression(expression);
  if (!posix) {
    return std::nullopt;
  }
  // Anchoring the search makes it one pass over the text, instead of one from each position.
  auto compiled = std::make_shared<const Compiled>("\\`.*(" + *posix + ")");
  return compiled->valid ? std::optional(CmakeRegex(std::move(compiled))) : std::nullopt;
}

bool CmakeRegex::found_in(const std::string& text) const {
  return ::regexec(&m_compiled->regex, text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace proctor
