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

  // Examines the stream behind `fd`. NO_COLOR and TERM=dumb are respected.
  static Terminal of(int fd);

  std::string paint(std::string_view text, Colour with) const;
  // These return the coloured name of the outcome or verdict, padded to `width`.
  std::string paint(Outcome outcome, size_t width = 0) const;
  std::string paint(Verdict verdict, size_t width = 0) const;
};

// Returns a text such as "12 passed, 1 failed".
std::string describe(const Tally& tally);

std::string short_commit(std::string_view commit);

// Aligns the cells in columns that are two spaces apart. Cells may be coloured with `paint`.
std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace proctor
