#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace proctor {

// Line 0 means the file as a whole. An empty file name means the command line.
struct Location {
  std::string file;
  int line = 0;

  bool operator==(const Location&) const = default;
};

std::string to_string(const Location& location);

enum class Severity { warning, error };

struct Diagnostic {
  Severity severity;
  Location where;
  std::string message;
  ErrorKind kind = ErrorKind::invalid_input;
};

std::string to_string(const Diagnostic& diagnostic);

// Collects errors and warnings, so that the user sees all of them at once.
class Diagnostics {
 public:
  void error(Location where, std::string message, ErrorKind kind = ErrorKind::invalid_input);
  void warning(Location where, std::string message);
  void append(const Diagnostics& other);

  bool has_errors() const { return m_errors > 0; }
  size_t error_count() const { return m_errors; }
  const std::vector<Diagnostic>& all() const { return m_all; }

  // Returns a line for each diagnostic, sorted by file and line, without duplicates.
  std::string text() const;

 private:
  std::vector<Diagnostic> m_all;
  size_t m_errors = 0;
};

}  // namespace proctor
