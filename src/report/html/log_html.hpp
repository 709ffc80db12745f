#pragma once

#include <string>
#include <vector>

#include "record/ids.hpp"
#include "report/html/links.hpp"

namespace proctor {

// Consecutive lines of a log.
struct LogPart {
  std::string bytes;
  size_t offset = 0;  // of the first of them in the log
  size_t log_size = 0;
};

struct LogView {
  RunId run = 0;
  std::string run_href;
  std::string name;
  LogPart part;
  bool from_end = true;  // the page opens at the part's last line
  bool may_grow = false;
  std::vector<std::string> private_folders;  // as in Page
};

// The page links to the neighbouring parts with the parameters `from` and `to`, which are offsets.
std::string log_html(const LogView& log, const Navigation& navigation = {});

}  // namespace proctor
