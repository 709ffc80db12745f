#include "server/workers/posted_comment.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <utility>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/comment_text.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_comment = 65'000;
constexpr size_t k_most_hidden_bytes = 30'000;
constexpr std::string_view k_run_heading = "### Run ";
// The number of failures follows, and then each that fits, in Base64.
constexpr std::string_view k_failures_start = "<!-- proctor-failures ";
constexpr std::string_view k_failures_end = " -->";

// Returns an empty text if the word is not Base64.
std::string from_base64(std::string_view word) {
  std::string bytes(word.size(), '\0');
  const int length =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(word.data()), static_cast<int>(word.size()));
  const auto padding = static_cast<int>(std::ranges::count(word, '='));
  bytes.resize(static_cast<size_t>(std::max(0, length - padding)));
  return bytes;
}

std::string hidden_failures(const std::vector<std::string>& failures, size_t room) {
  std::string words;
  for (const std::string& failure : failures) {
    const std::string word = " " + base64(failure);
    words += words.size() + word.size() <= room ? word : "";
  }
  return failures.empty()
             ? ""
             : fmt::format("\n{}{}{}{}\n", k_failures_start, failures.size(), words, k_failures_end);
}

// Only the last line counts, because a test's output in the lines before it can say anything.
void read_hidden_failures(std::string_view line, PostedComment& comment) {
  if (!line.starts_with(k_failures_start) || !line.ends_with(k_failures_end)) {
    return;
  }
  const auto words = split(line.substr(k_failures_start.size()), ' ');
  for (size_t i = 1; i + 1 < words.size(); ++i) {
    comment.failures.push_back(from_base64(words[i]));
  }
  comment.has_all_failures =
      std::cmp_equal(parse_integer(words.front()).value_or(-1), comment.failures.size());
}

}  // namespace

std::string comment_marker(const std::string& key) {
  return fmt::format("{}{} -->", k_marker_start, sha256(key).substr(0, 16));
}

std::string posted_text(const std::string& key, const std::string& text,
                        const std::vector<std::string>& failures) {
  constexpr size_t k_room = k_longest_comment - 100;  // without the frame of the hidden failures
  std::string posted = comment_marker(key) + "\n" + text;
  if (posted.size() > k_room) {  // cutting it elsewhere could leave a code block open
    posted = comment_marker(key) + "\n" + abridged(text.substr(0, text.find('\n')), k_room / 2) +
             "\n\nThe rest is too long for a comment.\n";
  }
  return posted + hidden_failures(failures, std::min(k_room - posted.size(), k_most_hidden_bytes));
}

std::optional<PostedComment> read_posted_text(std::string_view text) {
  if (!text.starts_with(k_marker_start)) {
    return std::nullopt;
  }
  const auto all = lines(text.substr(0, text.find_last_not_of(" \r\n") + 1));
  PostedComment comment{std::string(trim(all.front()))};
  if (all.size() < 2 || !all[1].starts_with(k_run_heading)) {
    return comment;
  }
  const std::string_view heading = all[1].substr(k_run_heading.size());
  const std::string_view number = heading.substr(0, heading.find(' '));
  const std::string_view state = heading.substr(number.size());
  comment.run = parse_integer(number);
  comment.is_open = state.starts_with(" is waiting") || state.starts_with(" is running");
  comment.has_all_failures = !state.starts_with(" failed");
  read_hidden_failures(trim(all.back()), comment);
  comment.has_all_failures = comment.has_all_failures && !comment.is_open;
  return comment;
}

}  // namespace proctor
