#include "base/text_file.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_mark = "\xEF\xBB\xBF";

}  // namespace

Result<TextFile> TextFile::parse(std::string_view bytes) {
  const auto clean = decode_text(bytes);
  if (!clean) {
    return fail(clean.error());
  }
  TextFile file;
  std::string narrow;
  if (const char* encoding = wide_encoding(bytes)) {
    file.m_wide_encoding = encoding;
    bytes = narrow = recode(bytes, encoding, "UTF-8").value_or("");
  }
  if (bytes.starts_with(k_mark)) {
    file.m_mark = k_mark;
    bytes.remove_prefix(k_mark.size());
  }
  const auto texts = split(*clean, '\n');
  std::vector<TextLine> found;
  while (!bytes.empty()) {
    const std::string_view stored = bytes.substr(0, bytes.find_first_of("\r\n"));
    bytes.remove_prefix(stored.size());
    const std::string_view end = bytes.substr(0, bytes.starts_with("\r\n") ? 2 : 1);
    bytes.remove_prefix(end.size());
    found.push_back({std::string(texts.at(found.size())), std::string(stored), std::string(end)});
  }
  file.m_ends_open = !found.empty() && found.back().end.empty();
  if (!found.empty() && !found.front().end.empty()) {
    file.m_first_end = found.front().end;
  }
  file.set_lines(std::move(found));
  return file;
}

void TextFile::set_lines(std::vector<TextLine> lines) {
  m_lines = std::move(lines);
  for (size_t i = 0; i < m_lines.size(); ++i) {
    if (m_lines[i].end.empty()) {
      m_lines[i].end = i == 0 ? m_first_end : m_lines[i - 1].end;
    }
  }
}

void TextFile::edit(const LineEdits& edits) {
  std::vector<TextLine> kept;
  int number = 0;
  for (TextLine& line : m_lines) {
    const auto change = edits.find(++number);
    if (change == edits.end()) {
      kept.push_back(std::move(line));
    } else if (change->second) {
      kept.push_back({*change->second, *change->second, line.end});
    }
  }
  m_lines = std::move(kept);
}

std::string TextFile::text() const {
  std::string clean;
  for (const TextLine& line : m_lines) {
    clean.append(line.text).push_back('\n');
  }
  return clean;
}

std::string TextFile::bytes() const {
  std::string narrow = m_mark;
  for (const TextLine& line : m_lines) {
    narrow += line.stored;
    // A lone CR and the LF of a blank line that an edit put below it would be read as one line end.
    if (narrow.ends_with('\r') && line.end == "\n") {
      narrow += '\r';
    }
    // An empty last line exists only by its end.
    if (&line != &m_lines.back() || !m_ends_open || line.stored.empty() || narrow == k_mark) {
      narrow += line.end;
    }
  }
  const auto encoded = [&](const std::string& text) {
    return m_wide_encoding.empty() ? text : recode(text, "UTF-8", m_wide_encoding.c_str()).value_or(text);
  };
  // Without a mark, the first character tells the encoding, and an edit may have changed that character.
  std::string bytes = encoded(narrow);
  const char* seen = wide_encoding(bytes);
  const bool recognised = bytes.empty() || m_wide_encoding == (seen != nullptr ? seen : "");
  return recognised ? std::move(bytes) : encoded(std::string(k_mark) + narrow);
}

bool TextFile::saved_like(const TextFile& other) const {
  return m_wide_encoding == other.m_wide_encoding && m_mark == other.m_mark &&
         m_first_end == other.m_first_end;
}

}  // namespace proctor
