#include "bot/pages.hpp"

#include "base/text.hpp"
#include "report/json_report.hpp"
#include "store/store.hpp"

namespace proctor {

WebResponse Pages::answer(const WebRequest& request) {
  const auto parts = split(request.path, '/');
  const auto id = parts.size() == 3 && parts[1] == "runs"
                      ? parse_integer(parts[2].substr(0, parts[2].find(".json")))
                      : std::nullopt;
  const auto run = id ? m_bot.store.run(*id) : std::nullopt;
  const auto record = run && run->begun ? Store::open(m_bot.config.store_folder(run->thread.repository))
                                              .and_then([&](Store&& store) { return store.load(run->id); })
                                              .value_or(std::nullopt)
                                        : std::nullopt;
  return record ? WebResponse{200, run_json(*record), "application/json"}
                : WebResponse{404, "There is no such page.\n"};
}

}  // namespace proctor
