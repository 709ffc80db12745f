#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

bool is_blank(char c);
bool is_digit(char c);
bool is_alphanumeric(char c);
char lower(char c);
std::string lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
bool contains(std::string_view text, std::string_view part);

// Removes white space at both ends. That includes no-break spaces, which text pasted from a browser often
// has.
std::string_view trim(std::string_view text);

// Empty pieces are kept.
std::vector<std::string_view> split(std::string_view text, char separator);
// A final newline does not start another line.
std::vector<std::string_view> lines(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// Lists the first `max_count` parts and counts the rest, as in "a, b, c and 4 more".
std::string join_some(const std::vector<std::string>& parts, size_t max_count);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Returns a text such as "1 test" or "2 tests".
std::string counted(size_t count, std::string_view noun);
// If the text is longer than `max_bytes`, replaces its middle by "...". No character is cut in two.
std::string abridged(std::string_view text, size_t max_bytes);

// These return nullopt unless the whole text is a number. Infinities and NaN are refused.
std::optional<long long> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

}  // namespace proctor
