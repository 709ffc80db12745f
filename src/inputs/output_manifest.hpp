#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace proctor {

// A file, link or folder that a step made.
struct KeptEntry {
  uint32_t mode = 0;  // with the kind
  int64_t modified_ns = 0;
  std::string content;  // a file's digest, or a link's text

  bool operator==(const KeptEntry&) const = default;
};

struct OutputManifest {
  std::string root;                          // where the outputs were made
  std::map<std::string, KeptEntry> entries;  // by path from the root

  bool operator==(const OutputManifest&) const = default;
};

std::string encode_manifest(const OutputManifest& manifest);
// Returns nothing if the bytes are damaged, or name a path that could leave its folder.
std::optional<OutputManifest> decode_manifest(std::string_view bytes);

}  // namespace proctor
