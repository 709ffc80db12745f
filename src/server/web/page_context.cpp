#include "server/web/page_context.hpp"

#include <fmt/core.h>

#include "app/past_runs.hpp"
#include "base/text.hpp"
#include "base/url_encoding.hpp"
#include "forge/forges.hpp"
#include "report/html/notice_html.hpp"
#include "report/html/page_parts.hpp"

namespace proctor {

std::string PageRequest::parameter(const std::string& name) const {
  const auto found = web.query.find(name);
  return found == web.query.end() ? "" : std::string(trim(found->second));
}

std::string PageContext::pull_path(const Thread& thread) const {
  return fmt::format("{}/pulls/{}", repository_path(thread.repository), thread.pull);
}

std::string PageContext::branch_path(const std::string& repository, const std::string& branch) const {
  return repository_path(repository) + "/branches/" + replace_all(url_encoded(branch), "%2F", "/");
}

std::string PageContext::history_path(const std::string& repository, const std::string& test,
                                      const std::string& branch, const std::string& stage) const {
  return repository_path(repository) + "/history" +
         query_string({{"test", test}, {"branch", branch}, {"stage", stage}});
}

ForgeLinks PageContext::forge_links(const std::string& repository) const {
  const ForgeConfig& forge = bot.config.forge;
  const Repository* listed = bot.config.find(repository);
  const std::string top =
      forge_web_url(forge) + "/" + (listed != nullptr ? listed->listed_name() : repository);
  return {top + forge.type->pull_path, top + "/commit/", top + "/issues/",
          listed != nullptr ? listed->bug_url : ""};
}

Navigation PageContext::navigation(const Repository* repository) const {
  Navigation links{{"Branches", root + "/"}, {"Queue", root + "/queue"}, {"Runs", root + "/runs"}};
  for (const Repository& known : bot.config.repositories) {
    const std::string suffix =
        repository == nullptr && bot.config.repositories.size() > 1 ? " of " + known.name : "";
    if (repository == nullptr || repository == &known) {
      links.push_back({"Tests" + suffix, repository_path(known.name) + "/history"});
      links.push_back({"Flaky tests" + suffix, repository_path(known.name) + "/flaky"});
      links.push_back({"Waivers" + suffix, repository_path(known.name) + "/waivers"});
    }
  }
  return links;
}

WebResponse PageContext::notice(int status, const std::string& heading,
                                const std::string& explanation) const {
  return html_page(notice_html(heading, explanation, navigation(nullptr)), status);
}

std::optional<KnownTip> PageContext::tip_of(const Repository& repository, const std::string& branch) const {
  for (const KnownTip& tip : known_tips(bot.store, bot.config, repository, bot.clock.wall_time())) {
    if (tip.branch.name == branch) {
      return tip;
    }
  }
  return std::nullopt;
}

std::optional<Store> PageContext::store_of(const std::string& repository) const {
  return or_throw(open_existing_store({.state = bot.config.store_folder(repository)}));
}

WebResponse html_page(std::string body, int status) {
  return {status,
          std::move(body),
          "text/html; charset=utf-8",
          {{"Content-Security-Policy", content_security_policy()}}};
}

int pull_of_run(const BotRun& run) {
  return run.group ? run.group->pull : run.baseline ? run.baseline->pull : run.thread.pull;
}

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

}  // namespace proctor
