#include "report/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8cpp/utf8.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

std::string padded(std::string_view name, size_t width) {
  return fmt::format("{:<{}}", replace_all(name, "_", " "), width);
}

// Counts characters, without the escape sequences that colour the cell.
size_t shown_width(const std::string& cell) {
  const std::string text = printable(cell);
  return static_cast<size_t>(utf8::distance(text.begin(), text.end()));
}

std::string_view escape_code(Colour colour) {
  switch (colour) {
    case Colour::red:
      return "1;31";
    case Colour::green:
      return "32";
    case Colour::yellow:
      return "33";
    case Colour::dim:
      return "2";
    case Colour::bold:
      break;
  }
  return "1";
}

}  // namespace

Terminal Terminal::of(int fd) {
  Terminal terminal{.interactive = ::isatty(fd) == 1 && environment_value("TERM") != "dumb"};
  terminal.colour = terminal.interactive && environment_value("NO_COLOR").value_or("").empty();
  if (winsize size{};
      terminal.interactive && ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
    terminal.columns = size.ws_col;
    terminal.rows = size.ws_row;
  }
  return terminal;
}

std::string Terminal::paint(std::string_view text, Colour with) const {
  return colour ? fmt::format("\x1B[{}m{}\x1B[0m", escape_code(with), text) : std::string(text);
}

std::string Terminal::paint(Outcome outcome, size_t width) const {
  const bool good = outcome == Outcome::passed || outcome == Outcome::reused;
  return paint(padded(to_string(outcome), width), is_failure(outcome) ? Colour::red
                                                  : good              ? Colour::green
                                                                      : Colour::yellow);
}

std::string Terminal::paint(Verdict verdict, size_t width) const {
  return paint(padded(to_string(verdict), width), verdict == Verdict::failed   ? Colour::red
                                                  : verdict == Verdict::passed ? Colour::green
                                                                               : Colour::yellow);
}

std::string describe(const Tally& tally) {
  std::vector<std::string> parts;
  for (auto it = tally.rbegin(); it != tally.rend(); ++it) {
    parts.insert(it->first == Outcome::passed ? parts.begin() : parts.end(),
                 fmt::format("{} {}", it->second, padded(to_string(it->first), 0)));
  }
  return parts.empty() ? "no tests" : join(parts, ", ");
}

std::string short_commit(std::string_view commit) {
  constexpr size_t k_digits = 7;
  return std::string(commit.substr(0, k_digits));
}

std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], shown_width(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(widths[i] == 0 ? 0 : widths[i] - shown_width(row[i]) + 2, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace proctor
