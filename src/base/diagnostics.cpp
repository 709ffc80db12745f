#include "base/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "base/encoding.hpp"

namespace proctor {

std::string to_string(const Location& location) {
  return location.line > 0 ? fmt::format("{}:{}", location.file, location.line) : location.file;
}

std::string to_string(const Diagnostic& diagnostic) {
  return fmt::format("{}: {}: {}", diagnostic.where.file.empty() ? "proctor" : to_string(diagnostic.where),
                     diagnostic.severity == Severity::error ? "error" : "warning", diagnostic.message);
}

void Diagnostics::error(Location where, std::string message, ErrorKind kind) {
  m_all.push_back({Severity::error, std::move(where), std::move(message), kind});
  ++m_errors;
}

void Diagnostics::warning(Location where, std::string message) {
  m_all.push_back({Severity::warning, std::move(where), std::move(message)});
}

void Diagnostics::append(const Diagnostics& other) {
  m_all.insert(m_all.end(), other.m_all.begin(), other.m_all.end());
  m_errors += other.m_errors;
}

std::string Diagnostics::text() const {
  std::vector<Diagnostic> sorted = m_all;
  std::ranges::stable_sort(sorted, {},
                           [](const Diagnostic& d) { return std::tie(d.where.file, d.where.line); });
  std::string text;
  std::unordered_set<std::string> seen;
  for (const Diagnostic& diagnostic : sorted) {
    const std::string line = printable_line(to_string(diagnostic));
    if (seen.insert(line).second) {
      text += line + '\n';
    }
  }
  return text;
}

}  // namespace proctor
