#include "waivers/bug_reference.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_bug_digits = "0123456789";

std::string_view without_last_of(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::string_view last_word_of(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && is_alphanumeric(text[start - 1])) {
    --start;
  }
  return text.substr(start);
}

template <size_t N>
bool is_listed_word(const std::array<std::string_view, N>& words, std::string_view word) {
  return std::ranges::find(words, lower(word)) != words.end();
}

bool is_word_for_bug(std::string_view word) {
  constexpr auto k_words = std::to_array<std::string_view>(
      {"bug", "bugs", "bugid", "nvbug", "nvbugs", "nvbugspro", "issue", "issues", "ticket", "tickets", "pr",
       "prs", "pull", "pulls", "mr", "jira", "gh", "bz", "bugzilla"});
  return is_listed_word(k_words, word);
}

// These words look like a tracker's project in "CUDA-12", but the number is a version or a size.
bool takes_version_or_size(std::string_view word) {
  constexpr auto k_words = std::to_array<std::string_view>(
      {"cuda",  "cudnn",  "cublas", "ctk",  "nccl", "rocm",   "driver", "gcc",   "llvm",
       "clang", "python", "torch",  "rhel", "sles", "ubuntu", "sm",     "fp",    "bf",
       "int",   "tp",     "pp",     "ep",   "dp",   "cp",     "utf",    "sha",   "gpt",
       "bert",  "opt",    "rank",   "node", "run",  "device", "step",   "layer", "llama"});
  return is_listed_word(k_words, word);
}

// True for the 12 of "12.8", "12-03", "12:30" and "12GB".
bool number_goes_on(std::string_view after) {
  return (!after.empty() && is_alphanumeric(after[0])) ||
         (after.size() > 1 && contains(".-/:", after.substr(0, 1)) && is_digit(after[1]));
}

// False if something follows that the number may count, as in "12 GPUs" and "12%".
bool ends_list_item(std::string_view after) {
  after = trim(after);
  return after.empty() || contains(",;:.)]&", after.substr(0, 1)) || after.starts_with("- ") ||
         after.starts_with("and ");
}

// `link` is the part of a link between "://" and the number.
bool link_leads_to_bug(std::string_view link) {
  const bool follows_host = link.find('/') + 1 == link.size();
  return follows_host || link.ends_with("?id=") || link.ends_with("&id=") ||
         link.ends_with("/merge_requests/");
}

bool is_month(std::string_view word) {
  constexpr auto k_months = std::to_array<std::string_view>(
      {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"});
  return is_listed_word(k_months, word);
}

// True if the text has a number after a word such as "bug".
bool names_some_bug(std::string_view text) {
  for (size_t at = text.find_first_of(k_bug_digits); at != std::string_view::npos;
       at = text.find_first_of(k_bug_digits, text.find_first_not_of(k_bug_digits, at))) {
    if (is_word_for_bug(last_word_of(without_last_of(text.substr(0, at), " :/-_=#")))) {
      return true;
    }
  }
  return false;
}

// `before` is all the text before a number. "#12" and "PROJ-12" count only if `takes_short_forms`.
bool introduces_bug(std::string_view before, bool takes_short_forms) {
  const std::string_view token = before.substr(before.find_last_of(" \t") + 1);
  const size_t scheme = token.find("://");
  if (scheme != std::string_view::npos && link_leads_to_bug(token.substr(scheme + 3))) {
    return true;
  }
  const std::string_view word = last_word_of(without_last_of(before, " :/-_=#"));
  if (is_word_for_bug(word)) {
    return true;
  }
  if (!takes_short_forms || takes_version_or_size(word) || is_month(word)) {
    return false;
  }
  const auto is_capital = [](char c) { return c != lower(c); };
  const bool is_project =
      word.size() > 1 && std::ranges::all_of(word, is_capital) && before.ends_with(std::string(word) + "-");
  return is_project || (before.ends_with('#') && scheme == std::string_view::npos && lower(word) != "gpu");
}

// For the text "bugs 7, 9 and ", returns "bugs ". Returns the text itself if it does not end in a list.
std::string_view before_list(std::string_view before) {
  while (true) {
    const std::string_view item_start = without_last_of(before, " #");
    std::string_view rest = item_start;
    rest.remove_suffix(rest.ends_with(" and") ? 3 : 0);
    rest = without_last_of(rest, " ,&");
    if (rest.empty() || !is_digit(rest.back()) || rest.size() == item_start.size()) {
      return before;
    }
    before = without_last_of(rest, k_bug_digits);
  }
}

}  // namespace

bool refers_to_bug(std::string_view text, std::string_view number) {
  // NVIDIA's tracker has numbers of this length, which are often written bare. A date has eight digits.
  constexpr size_t k_unmistakable_length = 7;
  // Beside "bug 7", a "#12" or "GLIBC-12" is more likely something else.
  const bool takes_short_forms = !names_some_bug(text);
  for (size_t at = text.find(number); at != std::string_view::npos; at = text.find(number, at + 1)) {
    const std::string_view before = text.substr(0, at);
    const std::string_view after = text.substr(at + number.size());
    if ((!before.empty() && is_digit(before.back())) || number_goes_on(after)) {
      continue;
    }
    const std::string_view list_start = before_list(before);
    if (introduces_bug(before, takes_short_forms) ||
        (ends_list_item(after) &&
         (trim(list_start).empty() || introduces_bug(list_start, takes_short_forms))) ||
        (number.size() == k_unmistakable_length && last_word_of(before).empty() && !before.ends_with('.'))) {
      return true;
    }
  }
  return false;
}

}  // namespace proctor
