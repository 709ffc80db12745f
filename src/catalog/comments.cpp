#include "catalog/comments.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "catalog/conventions.hpp"

namespace proctor {

bool is_spaced_comment(std::string_view comment) {
  const size_t after = comment.find_first_not_of('#');
  return after == std::string_view::npos || trim(comment.substr(after)).empty() ||
         trim(comment.substr(after)).data() != comment.substr(after).data();
}

bool is_pytest_selection(std::string_view entry) {
  const std::string_view first(entry.begin(), std::ranges::find_if(entry, is_blank));
  const std::string_view rest = trim(entry.substr(first.size()));
  const bool is_file = first.ends_with(".py") && !first.starts_with("./") && !first.starts_with('/');
  return contains(first, ".py::") || first.starts_with(k_unittest_prefix) ||
         (is_file && (rest.empty() || rest.starts_with("-k") || rest.starts_with("-m")));
}

bool ends_pytest_selection(std::string_view entry, std::string_view comment) {
  entry = trim(entry);
  const std::string_view text = trim(comment.substr(1));
  const std::string_view last_word = entry.substr(entry.find_last_of(" \t") + 1);
  // When two cases have the same id, the second gets the suffix " #2".
  const bool numbers_a_case = text.size() <= 2 && parse_integer(text).has_value();
  const bool closes_parameters = std::ranges::count(text, ']') > std::ranges::count(text, '[');
  return is_pytest_selection(entry) && !last_word.starts_with('-') && !numbers_a_case && !closes_parameters;
}

}  // namespace proctor
