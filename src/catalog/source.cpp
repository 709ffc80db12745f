#include "catalog/source.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::ptrdiff_t k_max_file_lines = 500'000;

bool is_conflict_marker(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && (line.size() == marker.size() || is_blank(line[marker.size()]));
}

// Reports one error for each conflict, and one for each stray marker of a half-resolved conflict. Returns
// true if it found any.
bool report_conflicts(const Source& source, Diagnostics& diagnostics) {
  bool found = false;
  bool inside = false;
  size_t number = 0;
  for (std::string_view line : lines(source.text)) {
    ++number;
    line = trim(line);
    const bool opens = is_conflict_marker(line, "<<<<<<<");
    const bool closes = is_conflict_marker(line, ">>>>>>>");
    if (opens || (!inside && (closes || line == "=======" || is_conflict_marker(line, "|||||||")))) {
      diagnostics.error(source.at(number),
                        "unresolved merge conflict; keep the lines you want and delete the <<<<<<<, ======= "
                        "and >>>>>>> lines");
      found = true;
      inside = true;
    }
    inside = inside && !closes;
  }
  return found;
}

}  // namespace

std::optional<Source> decode_source(std::string name, std::string_view bytes, Diagnostics& diagnostics) {
  auto text = decode_text(bytes);
  if (!text) {
    diagnostics.error({std::move(name)}, text.error().message);
    return std::nullopt;
  }
  if (std::ranges::count(*text, '\n') > k_max_file_lines) {
    diagnostics.error({std::move(name)}, "the file is over the limit of 500,000 lines; make it shorter");
    return std::nullopt;
  }
  Source source{std::move(name), std::move(*text)};
  if (report_conflicts(source, diagnostics)) {
    return std::nullopt;
  }
  return source;
}

}  // namespace proctor
