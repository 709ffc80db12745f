#include "server/web/waivers_page.hpp"

#include <fmt/core.h>

#include "app/waive/list.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr Seconds k_waivers_cache_time{60};

Result<WaiversView> read_waivers(const PageContext& context, const Repository& repository) {
  const auto tip = context.bot.forge.default_branch(repository.name);
  const auto mirror =
      tip ? context.git.mirror(repository) : fail(ErrorKind::unavailable, tip.error().message);
  const auto commit = mirror.and_then([&](const Mirror& git) { return git.fetch_branch(tip->branch); });
  return commit
      .and_then(
          [&](const std::string& id) { return waivers_of_commit(mirror->folder(), id, context.bot.clock); })
      .map([&](const std::vector<DatedWaiver>& waivers) {
        WaiversView view{repository.name + ", " + tip->branch,
                         date_of(context.bot.clock.wall_time()),
                         {},
                         context.repository_path(repository.name) + "/history?test="};
        for (const DatedWaiver& dated : waivers) {
          const Waiver& waiver = dated.waiver;
          view.rows.push_back({waiver.scope, waiver.test,
                               std::string(waiver.marker ? to_string(*waiver.marker) : ""), waiver.reason,
                               waiver.owner, waiver.expires,
                               dated.added ? std::optional(date_of(dated.added->written)) : std::nullopt});
        }
        return view;
      });
}

}  // namespace

// The result is cached, even if it is a failure, so that readers cannot use up the forge's rate limit.
WebResponse WaiversPage::answer(const PageContext& context, const PageRequest& request) {
  const Repository& repository = *request.repository;
  const std::scoped_lock lock(m_mutex);
  CachedWaivers& known = m_waivers[repository.name];
  if (context.bot.clock.now() >= known.stale_at) {
    known.view = read_waivers(context, repository);
    known.stale_at = context.bot.clock.now() + k_waivers_cache_time;
  }
  if (!known.view) {
    log_line(fmt::format("{}: cannot read the waivers: {}", repository.name, known.view.error().message));
    return context.notice(503, {"The waivers cannot be read now", "", "The server's log says why."});
  }
  return html_page(waivers_html(*known.view, context.navigation(&repository)));
}

}  // namespace proctor
