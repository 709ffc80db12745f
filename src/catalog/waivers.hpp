#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/conventions.hpp"
#include "catalog/marked_line.hpp"
#include "catalog/source.hpp"

namespace proctor {

struct Waiver {
  std::string scope;  // what follows `full:`; empty if the waiver applies everywhere
  std::string test;
  std::optional<Marker> marker;  // a line without a marker cancels the earlier lines for its test
  std::string reason;
  std::string owner;
  std::string expires;
  Location where;
  std::string note;  // the comment without its owner, expiry and full reason
  std::string line;  // as written

  // Returns "full:SCOPE/TEST", or only the test if there is no scope. Lines with the same name are the same
  // waiver.
  std::string name() const;
};

// The lines of a waive file, in order.
class Waivers {
 public:
  Waivers() = default;
  explicit Waivers(std::vector<Waiver> all);

  const std::vector<Waiver>& all() const { return m_all; }
  // Returns the lines that name exactly this test, in file order.
  std::vector<const Waiver*> naming(const std::string& test) const;
  std::vector<std::string> tests_starting_with(const std::string& prefix) const;

 private:
  std::vector<Waiver> m_all;
  std::map<std::string, std::vector<size_t>> m_by_test;
};

// Returns no waiver for a blank line or a comment.
Result<std::optional<Waiver>> parse_waiver(std::string_view line, Location where = {});
Waivers parse_waivers(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
