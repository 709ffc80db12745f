#include "server/web/pages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "app/past_runs.hpp"
#include "app/runs/test_history.hpp"
#include "app/waive/list.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "report/html/run_report.hpp"
#include "report/json_report.hpp"
#include "report/terminal.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

constexpr int k_recent_runs = 100;
constexpr size_t k_history_rows = 200;
constexpr Seconds k_waivers_cache_time{60};

WebResponse html_page(std::string body, int status = 200) {
  return {status,
          std::move(body),
          "text/html; charset=utf-8",
          {{"Content-Security-Policy", content_security_policy()}}};
}

// An error names the server's folders. It is thrown, so that it reaches the log and not the reader.
template <typename T>
T or_throw(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  return std::move(*result);
}

std::optional<Store> store_of(const ServerConfig& config, const std::string& repository) {
  return or_throw(open_existing_store({.state = config.store_folder(repository)}));
}

// Only the gate of a pull request validates a run.
bool lacks_a_stage(const BotRun& run) {
  return run.thread.pull != 0 && run.full && run.verdict == Verdict::passed && !run.validated;
}

std::string state_text(const BotRun& run) {
  if (run.state != RunState::ended) {
    return run.state == RunState::waiting ? "waiting" : "running";
  }
  return std::string(to_string(run.verdict)) + (!run.full            ? " (partial)"
                                                : lacks_a_stage(run) ? " (lacks a stage)"
                                                                     : "");
}

}  // namespace

Pages::Pages(const Bot& bot, const GitSources& git) : m_bot(bot), m_git(git) {
  const std::string& url = bot.config.public_url;
  m_root = url.substr(std::min(url.find('/', url.find("//") + 2), url.size()));
}

WebResponse Pages::answer(const WebRequest& request) {
  auto parts = split(request.path, '/');
  std::erase(parts, "");
  const bool of_run = parts.size() > 1 && parts[0] == "runs";
  const Repository* repository = parts.size() == 4 && parts[0] == "repos"
                                     ? m_bot.config.find(fmt::format("{}/{}", parts[1], parts[2]))
                                     : nullptr;
  if (repository != nullptr && parts[3] == "waivers") {
    return waivers(*repository);
  }
  const std::scoped_lock lock(m_rendering);
  if (parts.empty() || (parts.size() == 1 && parts[0] == "runs")) {
    return overview();
  }
  if (of_run && parts.size() == 2) {
    return run(parts[1]);
  }
  if (of_run && parts.size() == 4 && parts[2] == "logs") {
    return log(parts[1], parts[3]);
  }
  if (of_run && parts.size() > 4 && parts[2] == "logs") {
    return artifact(parts[1], {parts.begin() + 3, parts.end()});
  }
  if (repository != nullptr && parts[3] == "history") {
    return history(*repository,
                   request.query.contains("test") ? std::string(trim(request.query.at("test"))) : "");
  }
  return notice(404, {"There is no such page"});
}

Navigation Pages::navigation(const Repository* repository) const {
  Navigation links{{"Runs", m_root + "/"}};
  for (const Repository& known : m_bot.config.repositories) {
    const std::string suffix =
        repository == nullptr && m_bot.config.repositories.size() > 1 ? " of " + known.name : "";
    if (repository == nullptr || repository == &known) {
      links.push_back({"Tests" + suffix, repository_path(known.name) + "/history"});
      links.push_back({"Waivers" + suffix, repository_path(known.name) + "/waivers"});
    }
  }
  return links;
}

WebResponse Pages::notice(int status, const RunStateView& view) const {
  return html_page(run_state_html(view, navigation(nullptr)), status);
}

WebResponse Pages::overview() const {
  const auto row_of = [&](const BotRun& run) {
    return RunRow{run.id,
                  run.thread.repository,
                  run.thread.pull != 0 ? std::optional<long long>(run.thread.pull) : std::nullopt,
                  run.revision.branch,
                  run.revision.commit,
                  run.user,
                  run.command,
                  state_text(run),
                  run.requested,
                  run.started
                      ? std::optional<Seconds>(run.ended.value_or(m_bot.clock.wall_time()) - *run.started)
                      : std::nullopt,
                  fmt::format("{}/runs/{}", m_root, run.id)};
  };
  RunsView view;
  std::ranges::transform(m_bot.queue().in_order(), std::back_inserter(view.queue), row_of);
  std::ranges::transform(m_bot.store.ended_runs(k_recent_runs), std::back_inserter(view.recent), row_of);
  return html_page(runs_html(view, navigation(nullptr)));
}

WebResponse Pages::run(std::string_view name) const {
  const bool as_json = name.ends_with(".json");
  const auto run =
      m_bot.store.run(parse_integer(name.substr(0, as_json ? name.rfind('.') : name.size())).value_or(0));
  if (!run) {
    return notice(404, {"There is no such run"});
  }
  auto store = store_of(m_bot.config, run->thread.repository);
  auto record = store ? or_throw(store->load(run->id)) : std::nullopt;
  if (!record) {
    const bool pruned = run->begun && run->state == RunState::ended && run->verdict != Verdict::incomplete;
    return notice(as_json ? 404 : 200, {fmt::format("Run {}", run->id), state_text(*run),
                                        fmt::format("{} by {}, on {}\n{}{}", run->command, run->user,
                                                    short_commit(run->revision.commit), run->summary,
                                                    pruned ? "\nIts results are no longer kept." : "")});
  }
  // A reader who comes from a commit status needs the server's verdict, which the tests alone may not
  // explain.
  if (run->state == RunState::ended && record->end.verdict != run->verdict) {
    record->end.verdict = run->verdict;
    record->end.reason = run->summary;
  } else if (lacks_a_stage(*run)) {
    record->end.reason =
        "it lacks a stage that the target branch requires, so the commit status is not success";
  }
  if (as_json) {
    return {200, run_json(*record), "application/json"};
  }
  return html_page(run_html(*record, {navigation(m_bot.config.find(run->thread.repository)),
                                      {repository_path(run->thread.repository) + "/history?test=",
                                       m_root + "/runs/", fmt::format("{}/runs/{}/logs/", m_root, run->id)},
                                      m_bot.clock.wall_time()}));
}

WebResponse Pages::log(std::string_view run, std::string_view name) const {
  const auto found = m_bot.store.run(parse_integer(run).value_or(0));
  const auto store =
      found && name.ends_with(".log") ? store_of(m_bot.config, found->thread.repository) : std::nullopt;
  const std::string path = store ? fmt::format("{}/{}", store->log_folder(found->id), name) : "";
  if (::access(path.c_str(), R_OK) != 0) {
    return notice(404, {"There is no such log", "",
                        "Old logs are deleted, and one on a cluster arrives when its test has ended."});
  }
  return {.headers = {{"Content-Security-Policy", "default-src 'none'; sandbox"}}, .file = path};
}

// A pull request's code wrote the file, so it is sent as a download that no browser displays.
WebResponse Pages::artifact(std::string_view run, const std::vector<std::string>& path) const {
  const auto found = m_bot.store.run(parse_integer(run).value_or(0));
  const bool is_inside = path.front().ends_with(k_artifacts_suffix) && std::ranges::count(path, "..") == 0;
  const auto store = found && is_inside ? store_of(m_bot.config, found->thread.repository) : std::nullopt;
  const std::string file = store ? fmt::format("{}/{}", store->log_folder(found->id), join(path, "/")) : "";
  if (std::error_code error;
      contains(file, std::string_view("\0", 1)) || !std::filesystem::is_regular_file(file, error)) {
    return notice(404, {"There is no such artifact", "", "Artifacts are deleted together with old logs."});
  }
  return {.type = "application/octet-stream",
          .headers = {{"Content-Security-Policy", "default-src 'none'; sandbox"},
                      {"Content-Disposition", "attachment"}},
          .file = file};
}

WebResponse Pages::history(const Repository& repository, const std::string& test) const {
  HistoryView view{.test = test, .run_prefix = m_root + "/runs/"};
  const HistoryMatches found = or_throw(search_history({.state = m_bot.config.store_folder(repository.name)},
                                                       {test, k_history_rows, test.empty() ? 0U : 1U}));
  if (found.histories.empty()) {
    view.candidates = found.matching_tests.empty() ? nearest_names(abridged(test, 500), found.stored_tests)
                                                   : found.matching_tests;
  } else {
    view.test = found.histories.front().test;
    for (const PastResult& past : found.histories.front().results) {
      view.rows.push_back({past.run.id, past.run.started, past.run.commit, past.run.dirty, past.stage,
                           past.gpu, past.outcome, past.duration, past.attempts, past.reason, past.metrics});
    }
  }
  return html_page(history_html(view, navigation(&repository)));
}

Result<WaiversView> Pages::read_waivers(const Repository& repository) const {
  const auto tip = m_bot.forge.default_branch(repository.name);
  const auto mirror = tip ? m_git.mirror(repository) : fail(ErrorKind::unavailable, tip.error().message);
  const auto commit = mirror.and_then([&](const Mirror& git) { return git.fetch_branch(tip->branch); });
  return commit
      .and_then([&](const std::string& id) { return waivers_of_commit(mirror->folder(), id, m_bot.clock); })
      .map([&](const std::vector<DatedWaiver>& waivers) {
        WaiversView view{repository.name + ", " + tip->branch,
                         date_of(m_bot.clock.wall_time()),
                         {},
                         repository_path(repository.name) + "/history?test="};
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

// The result is cached, even if it is a failure, so that readers cannot use up the forge's rate limit.
WebResponse Pages::waivers(const Repository& repository) {
  const std::scoped_lock lock(m_waivers_mutex);
  CachedWaivers& known = m_waivers[repository.name];
  if (m_bot.clock.now() >= known.stale_at) {
    known.view = read_waivers(repository);
    known.stale_at = m_bot.clock.now() + k_waivers_cache_time;
  }
  if (!known.view) {
    log_line(fmt::format("{}: cannot read the waivers: {}", repository.name, known.view.error().message));
    return notice(503, {"The waivers cannot be read now", "", "The server's log says why."});
  }
  return html_page(waivers_html(*known.view, navigation(&repository)));
}

}  // namespace proctor
