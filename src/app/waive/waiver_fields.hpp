#pragma once

#include <optional>
#include <string>

#include "base/date.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

// The fields that the user gave, in the form that a waiver has. An empty owner or expiry removes the old one.
struct FieldChanges {
  std::optional<Marker> marker;
  std::optional<std::string> reason;
  std::optional<std::string> owner;
  std::optional<std::string> expires;

  bool empty() const { return !marker && !reason && !owner && !expires; }
  Waiver applied_to(Waiver waiver) const;
};

FieldChanges read_fields(const WaiverFields& fields, Date today, Diagnostics& diagnostics);

}  // namespace proctor
