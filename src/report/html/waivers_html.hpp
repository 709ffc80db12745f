#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/date.hpp"
#include "catalog/waivers.hpp"
#include "report/html/forge_links.hpp"

namespace proctor {

// A line of the waive file.
struct WaiverRow {
  Waiver waiver;
  std::optional<Date> added;
  std::string added_in;  // a commit
};

// As the address gives it. An empty member matches every waiver.
struct WaiverPageFilter {
  std::string text;    // words that must all occur; the word "expired" stands for that expiry
  std::string owner;   // in any spelling, or "no owner"
  std::string expiry;  // "expired", "soon" or "never"
  std::string page;
};

struct WaiversView {
  std::string repository;
  std::string branch;
  std::string commit;  // empty if the waivers could not be read yet
  Date today;
  std::span<const WaiverRow> rows;  // in the file's order
  WaiverPageFilter filter;
  std::string note;  // says why the list may be out of date
  bool is_checking = false;
  std::string history_path;
  ForgeLinks forge;
};

std::string waivers_html(const WaiversView& view, const Navigation& navigation = {});

}  // namespace proctor
