#include <fmt/core.h>

#include "app/machine.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "cli/subcommand.hpp"
#include "gpu/machine_facts.hpp"
#include "options/run_options.hpp"
#include "report/json_report.hpp"

namespace proctor {
namespace {

class FactsCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {
        "facts", "Show this machine's GPUs and facts", {inventory_option(m_inventory), json_option(m_json)}};
  }

  bool needs_project() const override { return false; }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Config config =
        invocation.project.root.empty() ? Config{} : load_config(invocation.project, diagnostics);
    const Inventory inventory = load_inventory(m_inventory, config.project.gpu_types, true, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    // The facts stand at the top level, so that the object can be given to `list --match`.
    Json json{{"schema", k_json_schema}};
    std::string text;
    for (const auto& [name, value] : machine_facts(inventory.gpus)) {
      json[name] = value == "true" || value == "false" ? Json(value == "true") : Json(value);
      text += fmt::format("{}={}\n", name, value);
    }
    json["declared"] = inventory.declared;
    json["gpus"] = Json::array();
    for (const Gpu& gpu : inventory.gpus) {
      const GpuType* type = config.project.gpu_types.of_device(gpu.name);
      json["gpus"].push_back(
          {{"index", gpu.index},
           {"name", gpu.name},
           {"type", type != nullptr ? Json(type->name) : Json()},
           {"token", gpu.token},
           {"compute_capability", gpu.capability ? Json(to_string(*gpu.capability)) : Json()},
           {"memory_mib", to_json_value(gpu.memory_mib)}});
      text += fmt::format("# GPU {}: {}, {} type {}, handed out as {}\n", gpu.index, gpu.name,
                          inventory.declared ? "declared," : "probed,",
                          type != nullptr ? type->name : "unknown", gpu.token);
    }
    print_data(m_json ? dump(json) + "\n" : printable(text));
    return ExitCode::ok;
  }

 private:
  std::optional<std::string> m_inventory;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_facts_command() {
  return std::make_unique<FactsCommand>();
}

}  // namespace proctor
