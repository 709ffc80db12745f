#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "catalog/source.hpp"

namespace proctor {

// pytest-split's file: test id to seconds.
class Durations {
 public:
  // Also finds a unit entry under the wrapped name that TensorRT-LLM records for it.
  std::optional<Seconds> of(const std::string& test) const;
  // Keeps the name under which the test is recorded.
  void set(const std::string& test, Seconds duration);
  std::string to_json() const;

  friend Durations parse_durations(const Source& source, Diagnostics& diagnostics);

 private:
  std::string recorded_name(const std::string& test) const;

  std::map<std::string, Seconds> m_by_test;
};

Durations parse_durations(const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
