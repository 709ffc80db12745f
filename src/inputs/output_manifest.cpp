#include "inputs/output_manifest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace proctor {

// Names may hold any byte but zero, so that ends each field. A digest of the fields comes last.
std::string encode_manifest(const OutputManifest& manifest) {
  std::string bytes = manifest.root + '\0';
  for (const auto& [path, entry] : manifest.entries) {
    bytes +=
        fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', path, entry.mode, entry.modified_ns, entry.content);
  }
  return bytes + sha256(bytes);
}

std::optional<OutputManifest> decode_manifest(std::string_view bytes) {
  constexpr size_t k_fields = 4;
  const auto fields = split(bytes, '\0');
  if (fields.size() % k_fields != 2 || fields.back() != sha256(bytes.substr(0, bytes.rfind('\0') + 1))) {
    return std::nullopt;
  }
  OutputManifest manifest{std::string(fields.front()), {}};
  for (size_t first = 1; first + k_fields < fields.size(); first += k_fields) {
    const auto is_unsafe = [](std::string_view name) { return name.empty() || name == "." || name == ".."; };
    if (std::ranges::any_of(split(fields[first], '/'), is_unsafe)) {
      return std::nullopt;
    }
    manifest.entries[std::string(fields[first])] = {
        static_cast<uint32_t>(parse_integer(fields[first + 1]).value_or(0)),
        parse_integer(fields[first + 2]).value_or(0), std::string(fields[first + 3])};
  }
  return manifest;
}

}  // namespace proctor
