#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "catalog/source.hpp"

namespace proctor {

// The durations file, in pytest-split's format: a map from test id to seconds.
class Durations {
 public:
  // Also finds a `unittest/` entry that is recorded under the id of its wrapper test (see conventions.hpp).
  std::optional<Seconds> of(const std::string& test) const;
  // If the test is already recorded under its wrapper's id, it keeps that id.
  void set(const std::string& test, Seconds duration);
  const std::map<std::string, Seconds>& by_test() const { return m_by_test; }
  std::string to_json() const;

  friend Durations parse_durations(const Source& source, Diagnostics& diagnostics);

 private:
  std::string recorded_name(const std::string& test) const;

  std::map<std::string, Seconds> m_by_test;
};

Durations parse_durations(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
