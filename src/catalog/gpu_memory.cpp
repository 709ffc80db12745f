#include "catalog/gpu_memory.hpp"

#include "base/text.hpp"

namespace proctor {
namespace {

struct TypeMemory {
  std::string_view type;
  MemoryRange memory;
};

constexpr TypeMemory k_type_memory[] = {
    {"V100", {16'000, 32'768}},    {"T4", {15'000, 16'384}},         {"A10", {22'500, 24'576}},
    {"A10G", {22'500, 24'576}},    {"A30", {24'001, 24'576}},        {"A40", {45'000, 49'152}},
    {"A100", {40'001, 81'920}},    {"L4", {22'500, 24'576}},         {"L20", {45'000, 49'152}},
    {"L40", {45'000, 49'152}},     {"L40S", {45'000, 49'152}},       {"H20", {97'000, 147'456}},
    {"H100", {81'000, 98'304}},    {"H200", {143'000, 147'456}},     {"GH200", {97'000, 147'456}},
    {"B200", {180'001, 196'608}},  {"GB200", {180'001, 196'608}},    {"B300", {270'001, 294'912}},
    {"GB300", {250'001, 294'912}}, {"RTX4090", {23'000, 24'576}},    {"RTX5080", {15'800, 16'384}},
    {"RTX5090", {32'001, 32'768}}, {"RTXPro6000", {97'000, 98'304}},
};

}  // namespace

std::optional<MemoryRange> memory_of_type(std::string_view type_name) {
  for (const TypeMemory& row : k_type_memory) {
    if (equal_ignoring_case(row.type, type_name)) {
      return row.memory;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
