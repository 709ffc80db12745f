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
  std::string stored;  // the original bytes, converted to UTF-8 if the file is in UTF-16 or UTF-32
  std::string end;     // empty for a new line, which gets the line end of the line above it

  static TextLine fresh(const std::string& text) { return {text, text, ""}; }
};

// Maps a line number, counted from 1, to the line's new text, or to nullopt to delete the line.
using LineEdits = std::map<int, std::optional<std::string>>;

// A file whose lines can be edited without changing any other byte. It keeps the encoding, the byte order
// mark, each line's end, and the absence of a final line end.
class TextFile {
 public:
  // Fails if `decode_text` fails for these bytes.
  static Result<TextFile> parse(std::string_view bytes);

  const std::vector<TextLine>& lines() const { return m_lines; }
  void set_lines(std::vector<TextLine> lines);
  void edit(const LineEdits& edits);

  // Returns the same as `decode_text(bytes())`, except that the last line always ends in a newline.
  std::string text() const;
  std::string bytes() const;
  // True if both files have the same encoding, byte order mark and first line end.
  bool saved_like(const TextFile& other) const;

 private:
  std::string m_wide_encoding;
  std::string m_byte_order_mark;
  std::string m_first_end = "\n";
  bool m_lacks_final_end = false;
  std::vector<TextLine> m_lines;
};

}  // namespace proctor
