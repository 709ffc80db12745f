#include "catalog/marked_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "catalog/comments.hpp"

namespace proctor {
namespace {

constexpr size_t k_none = std::string_view::npos;
constexpr std::string_view k_timeout = "TIMEOUT";
constexpr std::string_view k_isolation = "ISOLATION";
constexpr double k_max_timeout_minutes = 365.0 * 24 * 60;

bool starts_with_word(std::string_view text, std::string_view word) {
  if (!text.starts_with(word)) {
    return false;
  }
  text.remove_prefix(word.size());
  return text.empty() || trim(text).data() != text.data() || contains("(,#", text.substr(0, 1));
}

std::optional<Marker> marker_at(std::string_view text) {
  for (const Marker marker : k_all_markers) {
    if (starts_with_word(text, to_string(marker))) {
      return marker;
    }
  }
  return std::nullopt;
}

bool starts_with_marker(std::string_view text, LineKind kind) {
  return marker_at(text) || (kind != LineKind::waiver &&
                             (starts_with_word(text, k_timeout) || starts_with_word(text, k_isolation)));
}

// For each `[`, returns the position of its `]`. It takes one pass, so that a line of unclosed brackets costs
// linear time.
std::vector<size_t> closing_brackets(std::string_view line) {
  std::vector<size_t> closing(line.size(), k_none);
  std::vector<size_t> open;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '[') {
      open.push_back(i);
    } else if (line[i] == ']' && !open.empty()) {
      closing[open.back()] = i;
      open.pop_back();
    }
  }
  return closing;
}

// An apostrophe within a word does not open a quote. If it did, it could pair with an apostrophe in the
// reason.
size_t closing_quote(std::string_view line, size_t open) {
  if (line[open] == '\'') {
    const bool within_word = open > 0 && is_alphanumeric(line[open - 1]);
    return within_word ? k_none : line.find('\'', open + 1);
  }
  for (size_t i = open + 1; i < line.size(); i += line[i] == '\\' ? 2 : 1) {
    if (line[i] == '"') {
      return i;
    }
  }
  return k_none;
}

bool follows_space(std::string_view line, size_t at) {
  return at > 0 && (is_blank(line[at - 1]) || line.substr(0, at).ends_with("\xC2\xA0"));
}

// Returns the positions of the characters that stand outside brackets and quotes, and after no backslash.
std::vector<size_t> bare_positions(std::string_view line) {
  const auto brackets = closing_brackets(line);
  std::vector<size_t> positions;
  positions.reserve(line.size());
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '[' || c == '"' || c == '\'') {
      const size_t close = c == '[' ? brackets[i] : closing_quote(line, i);
      i = close == k_none ? i : close;
    } else {
      positions.push_back(i);
      i += c == '\\' ? 1 : 0;
    }
  }
  return positions;
}

bool holds_marker(std::string_view text) {
  return std::ranges::any_of(split(text, ' '),
                             [](std::string_view word) { return marker_at(word).has_value(); });
}

// Decides whether the `#` at `at` starts a comment. Fails if it could as well be part of the name.
Result<bool> starts_comment(std::string_view line, size_t at, LineKind kind) {
  const std::string_view comment = line.substr(at);
  const bool after_space = follows_space(line, at);
  if (at == 0 || (after_space && is_spaced_comment(comment))) {
    return true;
  }
  // Only the first `#` of a line is looked at closely, so that a line of them costs linear time.
  const bool may_end_id = (after_space || is_spaced_comment(comment.substr(0, 2)) || line[at - 1] == ']') &&
                          line.rfind('#', at - 1) == k_none;
  if (may_end_id && ends_pytest_selection(line.substr(0, at), comment.substr(0, comment.find(" # "))) &&
      (kind != LineKind::waiver || !holds_marker(comment))) {
    return true;
  }
  if (!after_space) {
    return false;
  }
  return fail(
      ErrorKind::invalid_input,
      fmt::format("'{}' could be a comment or part of the test; write '\\#' if it belongs to the test, "
                  "and otherwise put a space after the '#'",
                  abridged(comment, 60)));
}

struct LeadingName {
  std::string text;  // with `#` in place of `\#`
  size_t end = 0;
};

Result<LeadingName> read_leading_name(std::string_view line, LineKind kind) {
  LeadingName name{.end = line.size()};
  size_t copied = 0;
  for (const size_t i : bare_positions(line)) {
    const char c = line[i];
    Result<bool> ends =
        c >= 'I' && c <= 'X' && follows_space(line, i) && starts_with_marker(line.substr(i), kind);
    if (c == '#' && kind != LineKind::yaml_entry) {
      ends = starts_comment(line, i, kind);
    } else if (c == '\\' && line.substr(i).starts_with("\\#")) {
      name.text += line.substr(copied, i - copied);
      copied = i + 1;
    }
    if (!ends) {
      return fail(ends.error());
    }
    if (*ends) {
      name.end = i;
      break;
    }
  }
  name.text += line.substr(copied, name.end - copied);
  return name;
}

// `text` starts with the `(` of a reason. Returns the position of the `)` that ends the reason. Balanced
// parentheses are part of the reason. An unmatched `)` is part of it too, if another `)` follows before any
// comment. If the reason holds an unmatched `(`, the last `)` of the text ends it.
size_t end_of_reason(std::string_view text) {
  size_t end = k_none;
  int depth = 0;
  for (size_t i = 0; i < text.size() && (end == k_none || text[i] != '#'); ++i) {
    if (text[i] == '(') {
      ++depth;
    } else if (text[i] == ')' && --depth <= 0) {
      end = end == k_none || depth < 0 ? i : end;
      depth = 0;
    }
  }
  return end != k_none ? end : text.rfind(')');
}

// This function and the next remove what they have read from the front of `rest`.
Result<> read_timeout(std::string_view& rest, MarkedLine& parsed) {
  rest = trim(rest.substr(k_timeout.size()));
  const size_t close = rest.find(')');
  const auto minutes =
      rest.starts_with('(') && close != k_none ? parse_number(trim(rest.substr(1, close - 1))) : std::nullopt;
  if (!minutes || *minutes <= 0 || *minutes > k_max_timeout_minutes) {
    return fail(ErrorKind::invalid_input,
                "TIMEOUT takes a number of minutes above 0 in parentheses, such as TIMEOUT (90)");
  }
  parsed.timeout = Seconds(*minutes * 60);
  rest.remove_prefix(close + 1);
  return {};
}

Result<> read_waiver(std::string_view& rest, Marker marker, LineKind kind, MarkedLine& parsed) {
  const std::string_view word = to_string(marker);
  if (parsed.marker) {
    return fail(ErrorKind::invalid_input,
                fmt::format("{} follows {}; keep one of them", word, to_string(*parsed.marker)));
  }
  parsed.marker = marker;
  rest = trim(rest.substr(word.size()));
  if (rest.empty() || rest.starts_with('#') || rest.starts_with(',') || starts_with_marker(rest, kind)) {
    return {};
  }
  if (!rest.starts_with('(')) {
    return fail(ErrorKind::invalid_input,
                fmt::format("the reason after {0} must stand in parentheses: {0} ({1})", word,
                            abridged(trim(rest.substr(0, rest.find('#'))), 80)));
  }
  const size_t close = end_of_reason(rest);
  if (close == k_none) {
    return fail(ErrorKind::invalid_input, fmt::format("the reason after {} is never closed; add ')'", word));
  }
  parsed.reason = trim(rest.substr(1, close - 1));
  if (parsed.reason.empty()) {
    return fail(ErrorKind::invalid_input,
                fmt::format("the reason after {} is empty; write one, or remove the parentheses", word));
  }
  rest.remove_prefix(close + 1);
  return {};
}

}  // namespace

std::string_view to_string(Marker marker) {
  return marker == Marker::skip ? "SKIP" : marker == Marker::xfail ? "XFAIL" : "UNSTABLE";
}

std::string escape_name(std::string_view name) {
  std::string text;
  size_t copied = 0;
  for (const size_t i : bare_positions(name)) {
    if (name[i] == '#') {
      text += name.substr(copied, i - copied);
      text += '\\';
      copied = i;
    }
  }
  text += name.substr(copied);
  return text;
}

Result<MarkedLine> parse_marked_line(std::string_view line, LineKind kind) {
  line = trim(line);
  const auto name = read_leading_name(line, kind);
  if (!name) {
    return fail(name.error());
  }
  MarkedLine parsed{.name = std::string(trim(name->text))};
  std::string_view rest = line.substr(name->end);
  while (!(rest = trim(rest)).empty() && !rest.starts_with('#')) {
    Result<> read;
    if (rest.starts_with(',')) {
      rest.remove_prefix(1);
    } else if (const auto marker = marker_at(rest)) {
      read = read_waiver(rest, *marker, kind, parsed);
    } else if (kind == LineKind::waiver) {
      // TensorRT-LLM's parser ignores the text between the reason and the comment.
      rest.remove_prefix(std::min(rest.find('#'), rest.size()));
    } else if (starts_with_word(rest, k_timeout)) {
      read = read_timeout(rest, parsed);
    } else if (starts_with_word(rest, k_isolation)) {
      parsed.isolated = true;
      rest.remove_prefix(k_isolation.size());
    } else {
      read = fail(ErrorKind::invalid_input,
                  fmt::format("'{}' follows a marker; markers end the entry, so move it before them or quote "
                              "the word that is not a marker",
                              abridged(rest, 80)));
    }
    if (!read) {
      return fail(read.error());
    }
  }
  parsed.written = trim(line.substr(0, line.size() - rest.size()));
  parsed.comment = rest.empty() ? rest : trim(rest.substr(1));
  return parsed;
}

}  // namespace proctor
