#pragma once

#include <string>
#include <type_traits>

#include "base/result.hpp"
#include "store/database.hpp"

namespace proctor {

// Returns what `work` returns, or the DatabaseError that it throws.
template <typename Work>
auto caught(const Work& work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const DatabaseError& error) {
    return fail(error.kind, std::string("the store cannot be used: ") + error.what());
  }
}

}  // namespace proctor
