#include "app/waive/merge.hpp"

#include "base/file_replace.hpp"
#include "base/files.hpp"
#include "catalog/source.hpp"
#include "waivers/merge.hpp"

namespace proctor {
namespace {

std::optional<TextFile> read_merge_input(const std::string& path, Diagnostics& diagnostics) {
  auto file = read_file(path).and_then([](const std::string& bytes) { return TextFile::parse(bytes); });
  if (!file) {
    diagnostics.error({path}, file.error().message);
    return std::nullopt;
  }
  return std::move(*file);
}

// Unlike the base, a side must be free of conflict markers.
std::optional<TextFile> read_merge_side(const std::string& path, Diagnostics& diagnostics) {
  auto file = read_merge_input(path, diagnostics);
  if (file && !decode_source(path, file->bytes(), diagnostics)) {
    return std::nullopt;
  }
  return file;
}

}  // namespace

UseCaseResult<WaiveMergeResult> waive_merge(const WaiveMergeRequest& request, Diagnostics& diagnostics) {
  const std::string& our_path = request.ours.value();
  // If two common ancestors conflict with each other, git passes a base with conflict markers in it.
  const auto base = read_merge_input(request.base.value(), diagnostics);
  const auto ours = read_merge_side(our_path, diagnostics);
  const auto theirs = read_merge_side(request.theirs.value(), diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const MergedWaivers merged = merge_waivers(*base, *ours, *theirs);
  if (const auto written = save_edited_file(our_path, ours->bytes(), merged.file.bytes()); !written) {
    return reject(written.error().message);
  }
  WaiveMergeResult result;
  for (const WaiverConflict& conflict : merged.conflicts) {
    result.conflicts.push_back({conflict.name,
                                {request.name.value_or(our_path), conflict.merged_line},
                                conflict.describe("our side", "their side")});
  }
  return result;
}

}  // namespace proctor
