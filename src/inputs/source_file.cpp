#include "inputs/source_file.hpp"

#include "base/files.hpp"

namespace proctor {

std::optional<Source> read_source(const std::string& path, std::string name, Diagnostics& diagnostics) {
  const auto bytes = read_file(path);
  if (!bytes) {
    diagnostics.error({std::move(name)}, bytes.error().message);
    return std::nullopt;
  }
  return decode_source(std::move(name), *bytes, diagnostics);
}

}  // namespace proctor
