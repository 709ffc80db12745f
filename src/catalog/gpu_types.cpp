#include "catalog/gpu_types.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

struct BuiltIn {
  const char* name;
  ComputeCapability capability;
  std::string_view devices;  // separated by `|`; empty for the name itself
  std::string_view names;
};

constexpr BuiltIn k_built_in[] = {
    {"V100", {7, 0}, "V100|V100S", "GV100"},
    {"T4", {7, 5}, "", "TU104"},
    {"A10", {8, 6}, "", ""},
    {"A10G", {8, 6}, "", ""},
    {"A30", {8, 0}, "", ""},
    {"A40", {8, 6}, "", ""},
    {"A100", {8, 0}, "A100|A100X", "A100X"},
    {"L4", {8, 9}, "", "AD104"},
    {"L20", {8, 9}, "", "AD102"},
    {"L40", {8, 9}, "", "AD102"},
    {"L40S", {8, 9}, "", "AD102"},
    {"H20", {9, 0}, "", ""},
    {"H100", {9, 0}, "", ""},
    {"H200", {9, 0}, "", ""},
    {"GH200", {9, 0}, "", ""},
    {"B100", {10, 0}, "", ""},
    {"B200", {10, 0}, "", "B100"},
    {"GB200", {10, 0}, "", ""},
    {"B300", {10, 3}, "", "GB110"},
    {"GB300", {10, 3}, "", "GB110"},
    {"RTX4090", {8, 9}, "RTX 4090", "AD102"},
    {"RTX5080", {12, 0}, "RTX 5080", "GB203"},
    {"RTX5090", {12, 0}, "RTX 5090", "GB202"},
    {"RTXPro6000", {12, 0}, "RTX PRO 6000", "RTX PRO 6000|RTX_PRO_6000|GB202"},
    {"RTXPro6000D", {12, 0}, "RTX PRO 6000D|RTX 6000D", "RTX PRO 6000D|GB202"},
    {"GB10", {12, 1}, "", "DGX_Spark"},
};

std::vector<std::string> alternatives(std::string_view text) {
  if (text.empty()) {
    return {};
  }
  const auto pieces = split(text, '|');
  return {pieces.begin(), pieces.end()};
}

// Returns the lower-case words with a space on both sides of each, such as " nvidia a100 sxm4 80gb ". A
// substring search on the result then matches only whole words.
std::string spaced_words(std::string_view text) {
  std::string words = " ";
  for (const char c : text) {
    if (is_alphanumeric(c)) {
      words += lower(c);
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words.back() == ' ' ? words : words + ' ';
}

}  // namespace

std::optional<ComputeCapability> parse_compute_capability(std::string_view text) {
  const auto parts = split(text, '.');
  const auto major = parse_integer(parts[0]);
  const auto minor = parts.size() == 1 ? 0 : parse_integer(parts[1]);
  // Real major versions are far below 50. A value such as "90" is the sm number, written by mistake.
  if (parts.size() > 2 || !major || !minor || *major < 1 || *major >= 50 || *minor < 0 || *minor > 9) {
    return std::nullopt;
  }
  return ComputeCapability{static_cast<int>(*major), static_cast<int>(*minor)};
}

std::string to_string(ComputeCapability capability) {
  return fmt::format("{}.{}", capability.major, capability.minor);
}

bool GpuType::fits(std::string_view device_name) const {
  return std::ranges::any_of(devices, [&](const std::string& device) {
    return contains(device, "*") ? wildcard_match(device, device_name, Case::ignored)
                                 : contains(spaced_words(device_name), spaced_words(device));
  });
}

GpuType plain_gpu_type(const std::string& name) {
  return {.name = name, .devices = {name}, .gres = lower(name)};
}

GpuTypes::GpuTypes() {
  for (const BuiltIn& row : k_built_in) {
    GpuType& type = m_types.emplace_back(plain_gpu_type(row.name));
    type.capability = row.capability;
    type.names = alternatives(row.names);
    if (!row.devices.empty()) {
      type.devices = alternatives(row.devices);
    }
  }
}

void GpuTypes::add(GpuType type) {
  std::erase_if(m_types, [&](const GpuType& old) { return equal_ignoring_case(old.name, type.name); });
  m_types.insert(m_types.begin(), std::move(type));
}

const GpuType* GpuTypes::named(std::string_view name) const {
  const auto found = std::ranges::find_if(
      m_types, [&](const GpuType& type) { return equal_ignoring_case(type.name, name); });
  return found == m_types.end() ? nullptr : &*found;
}

const GpuType* GpuTypes::resolve(std::string_view spelling) const {
  if (const GpuType* type = named(spelling)) {
    return type;
  }
  for (const GpuType& type : m_types) {
    if (std::ranges::any_of(type.names,
                            [&](const std::string& name) { return equal_ignoring_case(name, spelling); })) {
      return &type;
    }
  }
  // A spelling such as DGX_H100 holds the type's name among other words, just as a device's name does.
  return of_device(spelling);
}

const GpuType* GpuTypes::of_device(std::string_view device_name) const {
  const auto found =
      std::ranges::find_if(m_types, [&](const GpuType& type) { return type.fits(device_name); });
  return found == m_types.end() ? nullptr : &*found;
}

std::vector<std::string> GpuTypes::names() const {
  std::vector<std::string> all(m_types.size());
  std::ranges::transform(m_types, all.begin(), &GpuType::name);
  return all;
}

}  // namespace proctor
