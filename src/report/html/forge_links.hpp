#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/html/links.hpp"

namespace proctor {

// The addresses of one repository's pages on its forge. If a prefix is empty, so are its addresses.
struct ForgeLinks {
  std::string pull_prefix;
  std::string commit_prefix;
  std::string issue_prefix;
  std::string bug_prefix;  // of a tracker other than the forge's issues, if the project has one

  // These two return an empty text for pull request 0 and for an empty id.
  std::string pull(long long number) const;
  std::string commit(std::string_view id) const;
  // Splits a text, such as a waiver's reason, into pieces whose labels add up to it. A piece has an `href` if
  // it is an http or https address, or a reference such as "#12" or "bug 12".
  std::vector<PageLink> with_bug_links(std::string_view text) const;
};

}  // namespace proctor
