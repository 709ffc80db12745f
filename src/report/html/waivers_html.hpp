#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/date.hpp"
#include "report/html/links.hpp"

namespace proctor {

struct WaiverRow {
  std::string scope;
  std::string test;
  std::string marker;
  std::string reason;
  std::string owner;
  std::string expires;
  std::optional<Date> added;
};

struct WaiversView {
  std::string source;  // such as "acme/engine, main"
  Date today;
  std::vector<WaiverRow> rows;  // in any order; the oldest are shown first
  std::string history_prefix;   // followed by a test's percent-encoded id
};

std::string waivers_html(const WaiversView& view, const Navigation& navigation = {});

}  // namespace proctor
