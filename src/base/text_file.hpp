#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace proctor {

struct TextLine {
  std::string text;    // as `decode_text` reads it
  std::string stored;  // as the file has it
  std::string end;     // empty for a new line, which ends as its neighbour does

  static TextLine fresh(const std::string& text) { return {text, text, ""}; }
};

// By line number, from 1: the new text, or nothing to delete the line.
using LineEdits = std::map<int, std::optional<std::string>>;

// A file as lines that can be edited while every other byte stays: the encoding, the byte order mark, each
// line's end, and the lack of a final one.
class TextFile {
 public:
  // Fails where `decode_text` does.
  static Result<TextFile> parse(std::string_view bytes);

  const std::vector<TextLine>& lines() const { return m_lines; }
  void set_lines(std::vector<TextLine> lines);
  void edit(const LineEdits& edits);

  // What `decode_text` makes of `bytes()`, with a final newline.
  std::string text() const;
  std::string bytes() const;
  // The same encoding, byte order mark and first line end.
  bool saved_like(const TextFile& other) const;

 private:
  std::string m_wide_encoding;
  std::string m_mark;
  std::string m_first_end = "\n";
  bool m_ends_open = false;
  std::vector<TextLine> m_lines;
};

}  // namespace proctor
