#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "record/record.hpp"

namespace proctor {

enum class Colour { red, green, yellow, dim, bold };

// What an output stream can show.
struct Terminal {
  bool interactive = false;
  bool colour = false;
  size_t columns = 80;
  size_t rows = 24;

  // Honours NO_COLOR and TERM=dumb.
  static Terminal of(int fd);

  std::string paint(std::string_view text, Colour with) const;
  // Its name, padded to `width`.
  std::string paint(Outcome outcome, size_t width = 0) const;
  std::string paint(Verdict verdict, size_t width = 0) const;
};

// "12 passed, 1 failed"
std::string describe(const Tally& tally);

std::string short_commit(std::string_view commit);

// Columns two spaces apart. Cells may be painted.
std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace proctor
