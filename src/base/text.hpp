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

// Also removes no-break spaces, which text pasted from a browser carries.
std::string_view trim(std::string_view text);

// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
// A final newline does not start another line.
std::vector<std::string_view> lines(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// "a, b, c and 4 more"
std::string join_some(const std::vector<std::string>& parts, size_t most);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// "1 test", "2 tests"
std::string counted(size_t count, std::string_view noun);
// Shortened in the middle to `most` bytes, on character boundaries.
std::string abridged(std::string_view text, size_t most);

// The whole text must be the number; infinities and NaN are not numbers.
std::optional<long long> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

}  // namespace proctor
