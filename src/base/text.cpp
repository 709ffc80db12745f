#include "base/text.hpp"

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace proctor {
namespace {

constexpr std::string_view k_no_break_space = "\xC2\xA0";

template <typename Number>
std::optional<Number> parse_entire_text(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return value;
}

bool starts_with_valid_character(std::string_view text) {
  constexpr size_t k_max_character_bytes = 4;
  text = text.substr(0, k_max_character_bytes);
  return utf8::find_invalid(text.begin(), text.end()) != text.begin();
}

}  // namespace

bool is_blank(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_alphanumeric(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = lower(c);
  }
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return lower(x) == lower(y); });
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text) {
  while (!text.empty()) {
    if (is_blank(text.front())) {
      text.remove_prefix(1);
    } else if (is_blank(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(k_no_break_space)) {
      text.remove_prefix(k_no_break_space.size());
    } else if (text.ends_with(k_no_break_space)) {
      text.remove_suffix(k_no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> lines(std::string_view text) {
  auto pieces = split(text, '\n');
  if (pieces.back().empty()) {
    pieces.pop_back();
  }
  return pieces;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) {
      result += separator;
    }
    result += parts[i];
  }
  return result;
}

std::string join_some(const std::vector<std::string>& parts, size_t max_count) {
  if (parts.size() <= max_count) {
    return join(parts, ", ");
  }
  const std::vector<std::string> first(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(max_count));
  return fmt::format("{} and {} more", join(first, ", "), parts.size() - max_count);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string abridged(std::string_view text, size_t max_bytes) {
  constexpr std::string_view k_gap = "...";
  if (text.size() <= std::max(max_bytes, k_gap.size())) {
    return std::string(text);
  }
  const size_t kept = max_bytes > k_gap.size() ? max_bytes - k_gap.size() : 0;
  size_t head = kept / 2;
  size_t tail = text.size() - (kept - head);
  while (head > 0 && !starts_with_valid_character(text.substr(head))) {
    --head;
  }
  while (tail < text.size() && !starts_with_valid_character(text.substr(tail))) {
    ++tail;
  }
  return fmt::format("{}{}{}", text.substr(0, head), k_gap, text.substr(tail));
}

std::optional<long long> parse_integer(std::string_view text) {
  return parse_entire_text<long long>(text);
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_entire_text<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace proctor
