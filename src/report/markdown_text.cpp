#include "report/markdown_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_log_line = 400;

// Returns a fence that is longer than any run of backticks in the text.
std::string fence_for(std::string_view text, size_t min_length) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    min_length = std::max(min_length, run + 1);
  }
  return std::string(min_length, '`');
}

// Forges do not recognise a very long fence, and would read the text inside it as Markdown. Breaking up long
// runs of backticks keeps the fence short.
std::string without_long_fences(std::string_view text) {
  return replace_all(printable(text), "````````", "```'```'");
}

std::string fenced(const std::string& text, std::string_view language) {
  return fmt::format("{0}{1}\n{2}{0}\n\n", fence_for(text, 3), language, text);
}

}  // namespace

std::string inline_code(std::string_view text, size_t max_bytes) {
  const std::string line = abridged(printable_line(without_long_fences(text)), max_bytes);
  const bool padded = line.empty() || contains(line, "`");
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(line, 1), padded ? " " : "", line);
}

std::string prose_or_code(std::string_view text, size_t max_bytes) {
  const bool plain = std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || contains(" ,.;()%/-'", {&c, 1});
  });
  return plain && text.size() <= max_bytes && !contains(lower(text), "www.") ? std::string(text)
                                                                             : inline_code(text, max_bytes);
}

std::string inline_codes(const std::vector<std::string>& texts, size_t max_count) {
  std::vector<std::string> codes(texts.size());
  for (size_t i = 0; i < std::min(max_count + 1, texts.size()); ++i) {
    codes[i] = inline_code(texts[i]);
  }
  return join_some(codes, max_count);
}

std::string code_block(std::string_view text, size_t max_bytes, std::string_view language) {
  const std::string clean = without_long_fences(text);
  std::string kept;
  for (const std::string_view line : lines(clean)) {
    if (!kept.empty() && kept.size() + line.size() > max_bytes) {
      kept += "...\n";
      break;
    }
    kept += (line.starts_with('/') ? " " : "") + abridged(line, max_bytes) + "\n";
  }
  return fenced(kept, language);
}

std::string log_block(std::string_view text, size_t max_bytes) {
  const std::string clean = without_long_fences(text);
  const auto all = lines(clean);
  std::string kept;
  for (auto line = all.rbegin(); line != all.rend() && kept.size() < max_bytes; ++line) {
    kept.insert(0, "| " + abridged(*line, k_longest_log_line) + "\n");
  }
  return kept.empty() ? "" : fenced(kept, "text");
}

std::string folded(std::string_view title, std::string_view blocks) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, blocks);
}

std::string fitting(const std::vector<std::string>& pieces, size_t max_bytes, std::string_view noun) {
  std::string text;
  size_t taken = 0;
  for (; taken < pieces.size() && text.size() + pieces[taken].size() <= max_bytes; ++taken) {
    text += pieces[taken];
  }
  return taken == pieces.size() ? text
                                : fmt::format("{}\n... and {}.\n", text,
                                              counted(pieces.size() - taken, fmt::format("more {}", noun)));
}

std::string titled_list(std::string_view title, const std::vector<std::string>& items, size_t max_bytes) {
  std::vector<std::string> rows(items.size());
  std::ranges::transform(items, rows.begin(), [](const std::string& item) { return "- " + item + "\n"; });
  return items.empty() ? "" : fmt::format("**{}**\n\n{}\n", title, fitting(rows, max_bytes, "line"));
}

}  // namespace proctor
