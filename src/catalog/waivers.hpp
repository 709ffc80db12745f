#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/marked_line.hpp"
#include "catalog/source.hpp"

namespace proctor {

inline constexpr std::string_view k_scope_prefix = "full:";

struct Waiver {
  std::string scope;  // what follows `full:`; empty for everywhere
  std::string test;
  std::optional<Marker> marker;  // a line without one cancels earlier lines for its test
  std::string reason;
  std::string owner;
  std::string expires;
  Location where;
  std::string note;  // the comment without the extras
  std::string line;  // as written

  // "full:SCOPE/TEST", or the test alone. Lines of one name are the same waiver.
  std::string name() const;
};

// The lines of a waive file, in order.
class Waivers {
 public:
  Waivers() = default;
  explicit Waivers(std::vector<Waiver> all);

  const std::vector<Waiver>& all() const { return m_all; }
  // The lines that name exactly this test, in order.
  std::vector<const Waiver*> naming(const std::string& test) const;
  std::vector<std::string> tests_starting_with(const std::string& prefix) const;

 private:
  std::vector<Waiver> m_all;
  std::map<std::string, std::vector<size_t>> m_by_test;
};

// Nothing for a blank or comment line.
Result<std::optional<Waiver>> parse_waiver(std::string_view line, Location where = {});
Waivers parse_waivers(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
