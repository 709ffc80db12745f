#include "plan/device_scopes.hpp"

#include "base/text.hpp"
#include "catalog/conventions.hpp"

namespace proctor {
namespace {

// This prefix names a kind of machine. No device reports it as a part of its name.
constexpr std::string_view k_machine_prefix = "DGX_";

std::string product_scope(const Gpu& gpu) {
  return replace_all(trim(replace_all(gpu.name, "NVIDIA", "")), " ", "_");
}

}  // namespace

std::string architecture_scope(int sm) {
  return std::string(k_architecture_prefix) + std::to_string(sm);
}

std::optional<int> scope_sm(const std::string& scope) {
  constexpr size_t k_most_digits = 5;
  if (!scope.starts_with(k_architecture_prefix) ||
      scope.size() > k_architecture_prefix.size() + k_most_digits) {
    return std::nullopt;
  }
  const auto number = parse_integer(scope.substr(k_architecture_prefix.size()));
  return number && scope == architecture_scope(static_cast<int>(*number)) ? std::optional<int>(*number)
                                                                          : std::nullopt;
}

std::vector<std::string> model_scopes(const Gpu& gpu, const GpuTypes& types) {
  if (gpu.name.empty()) {
    return {};
  }
  std::vector<std::string> scopes = types.names();
  std::erase_if(scopes, [&](const std::string& name) { return !types.named(name)->fits(gpu.name); });
  scopes.push_back(product_scope(gpu));
  return scopes;
}

std::optional<DeviceScope> DeviceScope::parse(const std::string& scope, const GpuTypes& types) {
  DeviceScope parsed;
  parsed.m_name = scope;
  if (const auto sm = scope_sm(scope)) {
    parsed.m_example.capability = {*sm / 10, *sm % 10};
    return parsed;
  }
  if (const GpuType* type = types.named(scope); type != nullptr && type->name == scope) {
    parsed.m_type = type;
    parsed.m_example = {.name = type->devices.empty() ? scope : type->devices.front(),
                        .capability = type->capability};
    return parsed;
  }
  const bool reads_like_product =
      contains(scope, "_") && !contains(scope, "-") && !scope.starts_with(k_machine_prefix);
  if (const GpuType* type = reads_like_product ? types.of_device(scope) : nullptr) {
    parsed.m_example = {.name = replace_all(scope, "_", " "), .capability = type->capability};
    return parsed;
  }
  return std::nullopt;
}

bool DeviceScope::covers(const Gpu& gpu) const {
  if (m_example.name.empty()) {
    return gpu.sm() == m_example.sm();
  }
  return !gpu.name.empty() && (m_type != nullptr ? m_type->fits(gpu.name) : product_scope(gpu) == m_name);
}

Gpu deciding_gpu(const std::vector<Gpu>& granted) {
  return granted.empty() ? Gpu{} : granted.front();
}

}  // namespace proctor
