#pragma once

#include <optional>
#include <string_view>

namespace proctor {

// The bounds of the memory that nvidia-smi reports for a GPU type, over its models and ECC settings.
struct MemoryRange {
  int least_mib = 0;
  int most_mib = 0;
};

// Returns nothing for a type that is not built in, or whose memory is not known.
std::optional<MemoryRange> memory_of_type(std::string_view type_name);

}  // namespace proctor
