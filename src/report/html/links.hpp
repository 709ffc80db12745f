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

// One of the facts under a page's heading. A piece of the value is a link if it has an `href`.
struct PageFact {
  std::string name;
  std::vector<PageLink> value;
};

// The starts of the addresses of a server's other pages. If a prefix is empty, that kind of link is left out.
struct LinkPrefixes {
  std::string history;  // followed by a test's percent-encoded id
  std::string run;      // followed by a run's number
  std::string log;      // followed by the percent-encoded name of a log file

  bool any() const { return !history.empty() || !run.empty() || !log.empty(); }
};

// Appends the percent-encoded name to the prefix. If the prefix is empty, so is the result.
std::string link_to(const std::string& prefix, std::string_view name);

// The policy that each page states in its meta tag. A server also sends it as a header.
const std::string& content_security_policy();

}  // namespace proctor
