#pragma once

#include <map>
#include <mutex>

#include "report/html/server_pages.hpp"
#include "server/commands/bot.hpp"
#include "server/web/http_server.hpp"

namespace proctor {

// Renders the server's pages. The caller checks who may see them. Threads may share one object.
class Pages {
 public:
  Pages(const Bot& bot, const GitSources& git);

  WebResponse answer(const WebRequest& request);

 private:
  struct CachedWaivers {
    Seconds stale_at{};
    Result<WaiversView> view;
  };

  WebResponse overview() const;
  WebResponse run(std::string_view name) const;
  WebResponse log(std::string_view run, std::string_view name) const;
  // `path` holds the names from the attempt's folder down to the file.
  WebResponse artifact(std::string_view run, const std::vector<std::string>& path) const;
  WebResponse history(const Repository& repository, const std::string& test) const;
  WebResponse waivers(const Repository& repository);
  Result<WaiversView> read_waivers(const Repository& repository) const;
  WebResponse notice(int status, const RunStateView& view) const;

  Navigation navigation(const Repository* repository) const;
  std::string repository_path(const std::string& name) const { return m_root + "/repos/" + name; }

  const Bot& m_bot;
  const GitSources& m_git;
  std::string m_root;  // public_url's path, for a server behind a proxy
  // Pages are made one at a time, so that readers cannot take the processor from the runs.
  std::mutex m_rendering;
  std::mutex m_waivers_mutex;
  std::map<std::string, CachedWaivers> m_waivers;
};

}  // namespace proctor
