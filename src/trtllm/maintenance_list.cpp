#include "trtllm/maintenance_list.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {

MaintenanceList parse_maintenance_list(const Source& source) {
  constexpr std::string_view k_reason_label = "Reason:";
  MaintenanceList list;
  size_t number = 0;
  for (const std::string_view written : lines(source.text)) {
    const std::string_view line = trim(written);
    ++number;
    if (line.starts_with(k_reason_label)) {
      const std::string reason = printable_line(trim(line.substr(k_reason_label.size())));
      list.reason += reason.empty() ? "" : ": " + reason;
    } else if (!line.empty() && !line.starts_with('#')) {
      list.patterns.push_back({std::string(line), source.at(number)});
    }
  }
  return list;
}

}  // namespace proctor
