#include "analysis/measured_values.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr double k_value_tolerance = 0.05;
constexpr size_t k_longest_unmasked = 3;
constexpr size_t k_epoch_digits = 10;
constexpr size_t k_longest_word_in_hex = 10;  // 32 bits, with the 0x
constexpr size_t k_context_bytes = 48;
constexpr std::string_view k_decimal_digits = "0123456789";
constexpr std::string_view k_lower_letters = "abcdefghijklmnopqrstuvwxyz";

using WordList = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, WordList words) {
  return std::ranges::find(words, word) != words.end();
}

bool digit_at(std::string_view text, size_t at) {
  return at < text.size() && is_digit(text[at]);
}

// A word that starts with a digit, and its surroundings on the line. All are in lower case.
struct NumberInLine {
  std::string_view before;
  std::string_view digits;  // with any decimal points and exponent
  std::string_view suffix;  // the letters and digits that follow directly
  std::string_view after;

  bool is_integer() const { return digits.find_first_not_of(k_decimal_digits) == std::string_view::npos; }
  // The word before the number, such as "pid" in "(pid: 12)".
  std::string_view label() const {
    const std::string_view lead = before.substr(0, before.find_last_not_of(" =:#(\"'") + 1);
    return lead.substr(lead.find_last_not_of(k_lower_letters) + 1);
  }
  std::string_view unit() const {
    const std::string_view rest = after.substr(after.starts_with(' ') ? 1 : 0);
    return suffix.empty() ? rest.substr(0, rest.find_first_not_of(k_lower_letters)) : suffix;
  }
};

NumberInLine number_at(std::string_view line, size_t begin) {
  size_t end = begin;
  while (digit_at(line, end) || (end < line.size() && line[end] == '.' && digit_at(line, end + 1))) {
    ++end;
  }
  const std::string_view rest = line.substr(end);
  const size_t exponent = rest.starts_with("e-") || rest.starts_with("e+") ? 2 : 0;
  if (exponent > 0 && digit_at(rest, exponent)) {
    end = std::min(line.find_first_not_of(k_decimal_digits, end + exponent), line.size());
  }
  const bool is_shape = line[begin] != '0' && rest.starts_with('x') && digit_at(rest, 1);  // 1024x768
  size_t word_end = end;
  while (!is_shape && word_end < line.size() && is_alphanumeric(line[word_end])) {
    ++word_end;
  }
  const size_t context = std::min(begin, k_context_bytes);
  return {line.substr(begin - context, context), line.substr(begin, end - begin),
          line.substr(end, word_end - end), line.substr(word_end)};
}

// True for a part of a name, a path, a hexadecimal number, a date or a UUID.
bool is_part_of_name(const NumberInLine& number) {
  const std::string_view before = number.before;
  const std::string_view word = before.substr(before.find_last_of(" \t'\"=(,[") + 1);
  const char last = word.empty() ? ' ' : word.back();
  const bool follows_word = word.size() > 1 && is_alphanumeric(word[word.size() - 2]);
  const bool in_shape = last == 'x' && word.size() > 1 && is_digit(word[word.size() - 2]);
  if ((is_alphanumeric(last) && !in_shape) || word.starts_with('/') || contains(word, "://") ||
      std::ranges::any_of(number.suffix, is_digit)) {
    return true;
  }
  return number.is_integer() &&
         (last == '_' || last == '#' || ((last == '-' || last == '.') && follows_word) ||
          number.after.starts_with('-') || number.suffix.starts_with("x") ||
          (!number.suffix.empty() && number.suffix.find_first_not_of("abcdef") == std::string_view::npos));
}

// True for a time of day, a place in a file, a port, and the id of a process or a device.
bool is_time_or_id(const NumberInLine& number) {
  const std::string_view before = number.before;
  const std::string_view word = before.substr(before.find_last_of(" \t") + 1);
  if ((number.after.starts_with(':') && digit_at(number.after, 1)) ||
      (word.size() > 1 && word.ends_with(':') &&
       ((digit_at(word, word.size() - 2) && (number.is_integer() || std::ranges::count(word, ':') > 1)) ||
        word.ends_with("]:") || (number.is_integer() && contains(word, "."))))) {
    return true;
  }
  if (is_among(number.label(), {"timestamp", "ts", "elapsed"})) {
    return true;
  }
  const std::string_view lead = trim(before);
  const std::string_view previous = lead.substr(lead.rfind(' ') + 1);
  const bool follows_time = std::ranges::count(previous, ':') == 2 && digit_at(previous, previous.size() - 1);
  const bool follows_host = (before.ends_with("', ") && number.after.starts_with(')'));  // ('host', 29500)
  return number.is_integer() &&
         (follows_time || follows_host || (before.ends_with("==") && number.after.starts_with("==")) ||
          number.after.starts_with("]:") ||
          is_among(number.label(),
                   {"line",    "rank",    "gpu",     "device",  "cuda",   "pid", "ppid", "tid",
                    "process", "thread",  "worker",  "job",     "jobid",  "id",  "port", "localhost",
                    "seed",    "address", "request", "session", "seqnum", "fd"}) ||
          (number.label() == "time" && number.digits.size() >= k_epoch_digits));
}

bool is_duration(const NumberInLine& number) {
  return is_among(number.unit(), {"ns", "us", "ms", "s", "sec", "secs", "second", "seconds", "milliseconds",
                                  "min", "minutes"}) ||
         is_among(number.suffix, {"m", "h"});
}

// A duration is a measurement only on a line that holds it against a limit.
bool judges_duration(std::string_view line) {
  return std::ranges::any_of(
      WordList{"latency", "floor", "exceed", "below", "above", "threshold", "budget", "slow", "expected",
               "limit", "max ", "maximum", "at most", " too ", " < ", " > ", " <= ", " >= "},
      [&](std::string_view sign) { return contains(line, sign); });
}

double scale_of(std::string_view unit) {
  const size_t at = unit.size() > 1 && is_among(unit.substr(1), {"b", "ib"})
                        ? std::string_view("kmgt").find(unit.front())
                        : std::string_view::npos;
  if (at != std::string_view::npos) {
    return std::pow(1024.0, static_cast<double>(at + 1));
  }
  return unit == "ms" ? 1e-3 : unit == "us" ? 1e-6 : unit == "ns" ? 1e-9 : 1;
}

void add_values_of_line(std::string_view line, MeasuredValues& measured) {
  // How much memory is free depends on the machine's other users.
  const bool lacks_memory = contains(line, "out of memory");
  const bool counts_durations = judges_duration(line);
  for (size_t at = line.find_first_of(k_decimal_digits); at != std::string_view::npos;) {
    const NumberInLine number = number_at(line, at);
    const size_t length = number.digits.size() + number.suffix.size();
    const std::string_view word = line.substr(at, length);
    at = line.find_first_of(k_decimal_digits, at + length);
    const bool is_short = number.is_integer() && length <= k_longest_unmasked &&
                          !number.before.ends_with(':') && !is_duration(number);
    if (is_short || (lacks_memory && number.label() != "allocate")) {
      continue;
    }
    // An address is noise, but a bit pattern that is compared with an expected one is not.
    const bool is_bit_pattern =
        word.starts_with("0x") && length <= k_longest_word_in_hex && contains(line, "expected");
    if (is_bit_pattern ||
        (number.is_integer() && is_among(number.label(), {"code", "status", "errno", "error"}))) {
      measured.codes.append(word).push_back(' ');
    } else if (!is_part_of_name(number) && !is_time_or_id(number) &&
               (counts_durations || !is_duration(number))) {
      // A version or an IP address has several dots, and does not parse.
      if (const std::optional<double> value = parse_number(number.digits)) {
        const double scaled = *value * scale_of(number.unit());
        measured.values.push_back(std::isfinite(scaled) ? scaled : *value);
      }
    }
  }
}

}  // namespace

MeasuredValues measured_values(std::string_view text) {
  MeasuredValues measured;
  for (const std::string_view line : lines(text)) {
    if (std::ranges::any_of(line, is_digit)) {
      add_values_of_line(lower(line), measured);
    }
  }
  return measured;
}

bool values_are_close(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, [](double one, double other) {
    return std::abs(one - other) <= k_value_tolerance * std::max(std::abs(one), std::abs(other));
  });
}

}  // namespace proctor
