#include "cli/common/json_output.hpp"

#include "cli/common/output.hpp"
#include "report/json_report.hpp"

namespace proctor {

void print_json(const Json& fields) {
  Json object{{"schema", k_json_schema}};
  object.update(fields);
  print_data(dump(object) + "\n");
}

Json text_json(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json marker_json(std::optional<Marker> marker) {
  return marker ? Json(to_string(*marker)) : Json();
}

Json waiver_json(const Waiver& waiver) {
  return {
      {"test", waiver.test},       {"scope", text_json(waiver.scope)}, {"marker", marker_json(waiver.marker)},
      {"reason", waiver.reason},   {"owner", text_json(waiver.owner)}, {"expires", text_json(waiver.expires)},
      {"file", waiver.where.file}, {"line", waiver.where.line},        {"text", waiver.line}};
}

}  // namespace proctor
