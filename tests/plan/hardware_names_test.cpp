#include "plan/hardware_names.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Catalog mixed_hardware(const std::string& more_stages = "") {
  return load({.stages = "- {name: DGX_B200-X, list: plain, shards: 2}\n"
                         "- {name: GB200-X, list: plain}\n"
                         "- {name: H100-X, list: plain}\n"
                         "- {name: DGX_H100-X, list: plain}\n"
                         "- {name: CPU-X, list: plain}\n" +
                         more_stages,
               .plain = "a"});
}

std::string scopes_named(const Catalog& catalog, const std::string& typed) {
  const auto named = resolve_hardware(catalog, typed);
  return named ? join(named->scopes, " ") : named.error().message;
}

}  // namespace

TEST_CASE("a name of hardware becomes the scopes that the stages spell") {
  const Catalog catalog = mixed_hardware();
  CHECK(scopes_named(catalog, "b200") == "DGX_B200");
  CHECK(scopes_named(catalog, "H100") == "H100");
  CHECK(resolve_hardware(catalog, "H100")->same_model == Names{"DGX_H100"});
  CHECK(scopes_named(catalog, "*H100") == "DGX_H100 H100");
  CHECK(scopes_named(catalog, "sm_90a") == "sm90");
  CHECK(scopes_named(catalog, "cpu") == "CPU");
  CHECK(scopes_named(catalog, "DGX_B200-X") == "DGX_B200-X-1 DGX_B200-X-2");
  CHECK(resolve_hardware(catalog, "H100-X")->same_model.empty());
}

TEST_CASE("hardware that no stage has is refused, and no other model is suggested for it") {
  const Catalog catalog = mixed_hardware();
  const std::string refusal = "no stage has the name, GPU type or architecture ";
  CHECK(scopes_named(catalog, "DGX_B2OO") == refusal + "'DGX_B2OO'; did you mean 'DGX_B200'?");
  CHECK(scopes_named(catalog, "GB200-Y") == refusal + "'GB200-Y'; did you mean 'GB200-X'?");
  CHECK(scopes_named(catalog, "H200") ==
        refusal + "'H200'; the stages have CPU, DGX_B200, DGX_H100, GB200, H100");
  CHECK(gpu_type_hint(catalog, "B200") == "; did you mean 'DGX_B200'?");
}

TEST_CASE("a stage for any GPU can run on every model and architecture") {
  const Catalog catalog = mixed_hardware("- {name: Any-X, gpu: '*', list: plain}");
  CHECK(scopes_named(catalog, "h20") == "H20");
  CHECK(scopes_named(catalog, "B200") == "DGX_B200 B200");
  CHECK(scopes_named(catalog, "sm75") == "sm75");
  const auto device = gpus_named({"NVIDIA H20"});
  CHECK(hardware_names(catalog.definitions.back(), catalog.config.project.gpu_types, device.data()) ==
        Names{"*", "H20", "sm90"});
}

}  // namespace proctor::testing
