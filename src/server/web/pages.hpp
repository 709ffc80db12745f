#pragma once

#include <map>
#include <mutex>

#include "report/html/server_pages.hpp"
#include "server/commands/bot.hpp"
#include "server/web/http_server.hpp"

namespace proctor {

// What the server shows of its runs, to those who may see it. Safe to share between threads.
class Pages {
 public:
  explicit Pages(const Bot& bot);

  WebResponse answer(const WebRequest& request);

 private:
  struct KnownWaivers {
    Seconds stale_at{};
    Result<WaiversView> view;
  };

  WebResponse overview() const;
  WebResponse run(std::string_view name) const;
  WebResponse log(std::string_view run, std::string_view name) const;
  WebResponse history(const Repository& repository, const std::string& test) const;
  WebResponse waivers(const Repository& repository);
  Result<WaiversView> read_waivers(const Repository& repository) const;
  WebResponse notice(int status, const RunStateView& view) const;

  Navigation navigation(const Repository* repository) const;
  std::string repository_path(const std::string& name) const { return m_root + "/repos/" + name; }

  const Bot& m_bot;
  std::string m_root;  // public_url's path, for a server behind a proxy
  // Pages are made one at a time, so that readers cannot take the processor from the runs.
  std::mutex m_rendering;
  std::mutex m_waivers_mutex;
  std::map<std::string, KnownWaivers> m_waivers;
};

}  // namespace proctor
