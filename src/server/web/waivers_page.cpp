#include "server/web/waivers_page.hpp"

namespace proctor {
namespace {

std::string describe_trouble(const KnownWaivers& known) {
  const std::string consequence = known.list->commit.empty() ? "" : ", so this list may be out of date";
  switch (known.trouble) {
    case WaiverListTrouble::forge_is_down:
      return "The server cannot reach the forge" + consequence + ".";
    case WaiverListTrouble::file_has_errors:
      return "The waive file cannot be read at the branch's tip" + consequence +
             ". 'proctor check' says why.";
    case WaiverListTrouble::none:
      break;
  }
  return "";
}

}  // namespace

WebResponse waivers_page(const std::shared_ptr<BranchWaivers>& waivers, const PageContext& context,
                         const PageRequest& request) {
  const Repository& repository = *request.repository;
  const KnownWaivers known = waivers->get(context, repository, BranchWaivers::Wait::briefly);
  return html_page(waivers_html({.repository = repository.listed_name(),
                                 .branch = known.list->branch,
                                 .commit = known.list->commit,
                                 .today = date_of(context.bot.clock.wall_time()),
                                 .rows = known.list->rows,
                                 .filter = {request.parameter("text"), request.parameter("owner"),
                                            request.parameter("expiry"), request.parameter("page")},
                                 .note = describe_trouble(known),
                                 .is_checking = known.is_checking,
                                 .history_path = context.repository_path(repository.name) + "/history",
                                 .forge = context.forge_links(repository.name)},
                                context.navigation(&repository)));
}

}  // namespace proctor
