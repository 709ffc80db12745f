#include <fmt/core.h>

#include "app/inspect/describe_machine.hpp"
#include "base/encoding.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/inspect/commands.hpp"

namespace proctor {
namespace {

// The facts are at the top level, so that the object can be passed to `list --match`.
Json machine_json(const MachineDescription& machine) {
  Json json = Json::object();
  for (const auto& [name, value] : machine.facts) {
    json[name] = value == "true" || value == "false" ? Json(value == "true") : Json(value);
  }
  json["declared"] = machine.declared;
  json["gpus"] = Json::array();
  for (const auto& [gpu, type] : machine.devices) {
    json["gpus"].push_back(
        {{"index", gpu.index},
         {"name", gpu.name},
         {"type", to_json_value(type)},
         {"token", gpu.token},
         {"compute_capability", gpu.capability ? Json(to_string(*gpu.capability)) : Json()},
         {"memory_mib", to_json_value(gpu.memory_mib)}});
  }
  return json;
}

std::string machine_text(const MachineDescription& machine) {
  std::string text;
  for (const auto& [name, value] : machine.facts) {
    text += fmt::format("{}={}\n", name, value);
  }
  for (const auto& [gpu, type] : machine.devices) {
    text += fmt::format("# GPU {}: {}, {} type {}, handed out as {}\n", gpu.index, gpu.name,
                        machine.declared ? "declared," : "probed,", type.value_or("unknown"), gpu.token);
  }
  return printable(text);
}

}  // namespace

ExitCode facts_command(const FactsArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto machine = describe_machine(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!machine) {
    return report_error(machine.error());
  }
  if (arguments.json) {
    print_json(machine_json(*machine));
  } else {
    print_data(machine_text(*machine));
  }
  return ExitCode::ok;
}

}  // namespace proctor
