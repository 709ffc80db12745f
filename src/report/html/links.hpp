#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct PageLink {
  std::string label;
  std::string href;
};

using Navigation = std::vector<PageLink>;

// Where a server offers more. An empty prefix makes no link.
struct LinkPrefixes {
  std::string history;  // + a test's percent-encoded id
  std::string run;      // + a run's number
  std::string log;      // + the percent-encoded name of a log file

  bool any() const { return !history.empty() || !run.empty() || !log.empty(); }
};

// Empty without a prefix.
std::string link_to(const std::string& prefix, std::string_view name);

// What each page states in its meta tag, for a server to send as a header too.
const std::string& content_security_policy();

}  // namespace proctor
