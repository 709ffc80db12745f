#include "report/html/log_html.hpp"

#include <fmt/core.h>

#include "report/html/text_views.hpp"

namespace proctor {

extern const std::string_view k_log_html;

std::string log_html(const LogView& log, const Navigation& navigation) {
  const LogPart& part = log.part;
  const size_t end = part.offset + part.bytes.size();
  Json shown = Json::array();
  for (const StyledLine& line : styled_lines(part.bytes)) {
    shown.push_back(log_line_view(line, part.offset));
  }
  const std::string size = with_commas(part.log_size);
  return render_page({.title = fmt::format("{} · Run {}", log.name, log.run),
                      .navigation = navigation,
                      .body = k_log_html,
                      .view = {{"run", log.run},
                               {"run_href", log.run_href},
                               {"name", log.name},
                               {"extent", part.bytes.size() == part.log_size
                                              ? size + " bytes"
                                              : fmt::format("Bytes {} to {} of {}", with_commas(part.offset),
                                                            with_commas(end), size)},
                               {"earlier_href", part.offset > 0 ? fmt::format("?to={}", part.offset) : ""},
                               {"later_href", end < part.log_size ? fmt::format("?from={}", end) : ""},
                               {"from_end", log.from_end},
                               {"is_open", log.may_grow},
                               {"lines", std::move(shown)}},
                      .private_folders = log.private_folders,
                      .live = log.may_grow});
}

}  // namespace proctor
