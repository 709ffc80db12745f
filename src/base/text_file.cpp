#include "base/text_file.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_utf8_mark = "\xEF\xBB\xBF";

}  // namespace

Result<TextFile> TextFile::parse(std::string_view bytes) {
  const auto clean = decode_text(bytes);
  if (!clean) {
    return fail(clean.error());
  }
  TextFile file;
  std::string unencoded;
  if (const char* encoding = wide_encoding(bytes)) {
    file.m_wide_encoding = encoding;
    bytes = unencoded = recode(bytes, encoding, "UTF-8").value_or("");
  }
  if (bytes.starts_with(k_utf8_mark)) {
    file.m_byte_order_mark = k_utf8_mark;
    bytes.remove_prefix(k_utf8_mark.size());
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
  file.m_lacks_final_end = !found.empty() && found.back().end.empty();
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
  std::string unencoded = m_byte_order_mark;
  for (const TextLine& line : m_lines) {
    unencoded += line.stored;
    // An edit may have put a blank line that ends in LF below a line that ends in CR. Without another CR
    // between them, the two would be read as one line end.
    if (unencoded.ends_with('\r') && line.end == "\n") {
      unencoded += '\r';
    }
    // The last line goes without a line end if the file had none, unless the line would then disappear.
    if (&line != &m_lines.back() || !m_lacks_final_end || line.stored.empty() || unencoded == k_utf8_mark) {
      unencoded += line.end;
    }
  }
  const auto encoded = [&](const std::string& text) {
    return m_wide_encoding.empty() ? text : recode(text, "UTF-8", m_wide_encoding.c_str()).value_or(text);
  };
  // Without a byte order mark, the encoding is recognised by the first character. If an edit has changed that
  // character so that the file would be misread, a mark is added.
  std::string bytes = encoded(unencoded);
  const char* seen = wide_encoding(bytes);
  const bool recognised = bytes.empty() || m_wide_encoding == (seen != nullptr ? seen : "");
  return recognised ? std::move(bytes) : encoded(std::string(k_utf8_mark) + unencoded);
}

bool TextFile::saved_like(const TextFile& other) const {
  return m_wide_encoding == other.m_wide_encoding && m_byte_order_mark == other.m_byte_order_mark &&
         m_first_end == other.m_first_end;
}

}  // namespace proctor
