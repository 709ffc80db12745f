#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "report/html/forge_links.hpp"
#include "server/commands/bot.hpp"
#include "server/state/known_tips.hpp"
#include "server/web/http_server.hpp"
#include "store/store.hpp"

namespace proctor {

// A request, with what its path names.
struct PageRequest {
  const WebRequest& web;
  const Repository* repository = nullptr;  // set if the path starts with /repos/OWNER/NAME
  std::vector<std::string> names;          // the parts of the path that the route leaves open

  // Returns the trimmed value of a parameter of the query, or an empty text.
  std::string parameter(const std::string& name) const;
};

// What all pages share. Threads may share one object.
struct PageContext {
  const Bot& bot;
  const GitSources& git;
  std::string root;  // public_url's path, for a server behind a proxy

  // These return the addresses of the server's own pages.
  std::string repository_path(const std::string& name) const { return root + "/repos/" + name; }
  std::string run_path(RunId run) const { return root + "/runs/" + std::to_string(run); }
  std::string pull_path(const Thread& thread) const;
  std::string branch_path(const std::string& repository, const std::string& branch) const;
  // An empty `branch` is the default one, and an empty `stage` stands for all.
  std::string history_path(const std::string& repository, const std::string& test, const std::string& branch,
                           const std::string& stage = "") const;

  ForgeLinks forge_links(const std::string& repository) const;
  // `repository` may be null.
  Navigation navigation(const Repository* repository) const;
  // Returns a page that only says something, such as that there is no such run.
  WebResponse notice(int status, const std::string& heading, const std::string& explanation = "") const;
  // Returns nothing for a branch that is not watched, or whose tip is not known yet.
  std::optional<KnownTip> tip_of(const Repository& repository, const std::string& branch) const;
  // Returns nothing before the repository's first run.
  std::optional<Store> store_of(const std::string& repository) const;
};

WebResponse html_page(std::string body, int status = 200);

// A run of a merge group, or of the target of a pull request, belongs to that pull request too.
int pull_of_run(const BotRun& run);
// Only the gate of a pull request validates a run.
bool lacks_a_stage(const BotRun& run);
// Returns a text such as "waiting" or "passed (partial)".
std::string state_text(const BotRun& run);

// An error names the server's folders. It is thrown, so that it reaches the log and not the reader.
template <typename T>
T or_throw(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  return std::move(*result);
}

}  // namespace proctor
