#include "agent/report_mask.hpp"

#include <algorithm>

namespace proctor {
namespace {

// What the project's own files spell out is left as it is: the entry, the file's path, and an id whose waiver
// would otherwise stop matching.
std::string masked_case_id(const std::string& id, const TestRequest& request, const SecretMask& mask) {
  const size_t path_end = id.find("::");
  const size_t kept = std::max(id.starts_with(request.id) ? request.id.size() : 0,
                               path_end == std::string::npos ? 0 : path_end);
  const std::string masked = id.substr(0, kept) + mask.with_names(std::string_view(id).substr(kept));
  if (masked == id) {
    return id;
  }
  const CaseAction action = request.filter.action_for(id);
  const bool is_spelt_out = request.filter.by_name.contains(id) ||
                            (action != CaseAction::run && action != request.filter.action_for(masked));
  return is_spelt_out ? id : masked;
}

}  // namespace

TestRequest with_real_case_ids(TestRequest request, const SecretMask& mask) {
  if (mask.empty()) {
    return request;
  }
  for (std::string& id : request.cases.only) {
    id = mask.with_values(id);
  }
  for (std::string& id : request.cases.except) {
    id = mask.with_values(id);
  }
  const auto by_name = request.filter.by_name;
  for (const auto& [name, action] : by_name) {
    request.filter.by_name.emplace(mask.with_values(name), action);
  }
  return request;
}

void mask_report(AttemptReport& report, const TestRequest& request, const SecretMask& mask) {
  if (mask.empty()) {
    return;
  }
  change_report_texts(report, [&](std::string_view key, std::string& text) {
    if (key == "id" || key == "parts") {
      text = masked_case_id(text, request, mask);
    } else if (key != "name" && key != "log" && key != "labels" && key != "artifacts") {
      text = mask.apply(text);
    }
  });
}

}  // namespace proctor
