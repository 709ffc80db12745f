#include "app/waiver_base.hpp"

#include <fmt/core.h>

#include "agent/frameworks/frameworks.hpp"
#include "app/waive_file.hpp"
#include "git/git.hpp"
#include "waivers/edit.hpp"
#include "waivers/merge.hpp"

namespace proctor {
namespace {

// If the commit has no file at `path`, this branch may have moved it. Then the commit's own proctor.yml gives
// the old path.
Result<TextFile> waive_file_at(const Project& project, const std::string& path, const std::string& commit) {
  auto bytes = file_at(project.root, commit, path);
  if (bytes && !*bytes) {
    bytes = file_at(project.root, commit, waive_path_at(project.root, commit));
  }
  return bytes.and_then(
      [](const std::optional<std::string>& found) { return TextFile::parse(found.value_or("")); });
}

}  // namespace

std::string waive_path_at(const std::string& root, const std::string& commit) {
  Diagnostics ignored;
  const auto settings = file_at(root, commit, k_config_file).value_or(std::nullopt);
  const auto source = decode_source(k_config_file, settings.value_or(""), ignored);
  return waive_file_name(source ? parse_config(*source, runner_kinds(), ignored) : Config{});
}

std::optional<BaseWaivers> waivers_against(const Project& project, const Config& config,
                                           const std::string& base, Diagnostics& diagnostics) {
  const auto point = branch_point(project.root, base);
  if (!point) {
    diagnostics.error({}, "--base: " + point.error().message);
    return std::nullopt;
  }
  const size_t earlier_errors = diagnostics.error_count();
  const std::string our_name = waive_file_name(config);
  const std::string their_name = base + ":" + our_name;
  const std::string path = tracked_waive_file(project, config);
  const auto ours = read_text_file(project.path(our_name), our_name, diagnostics);
  const auto theirs = waive_file_at(project, path, point->target);
  const auto common = waive_file_at(project, path, point->fork);
  if (!theirs || !common) {
    diagnostics.error({their_name}, (theirs ? common : theirs).error().message);
  }
  // If the target's file is unchanged since the fork, its conflict markers do not matter: this branch has
  // already removed them.
  if (!ours || !theirs || !common ||
      (theirs->text() != common->text() && !decode_source(their_name, theirs->bytes(), diagnostics))) {
    return std::nullopt;
  }
  const MergedWaivers merged = merge_waivers(*common, *ours, *theirs, SameMarker::keep_ours);
  for (const WaiverConflict& settled : merged.settled) {
    diagnostics.warning({our_name, settled.our_line},
                        fmt::format("{}:{} waives '{}' too, in other words; the effect is the same, but the "
                                    "lines will conflict when you merge or rebase",
                                    their_name, settled.their_line, settled.name));
  }
  for (const WaiverConflict& conflict : merged.conflicts) {
    diagnostics.error(
        conflict.our_line > 0 ? Location{our_name, conflict.our_line}
                              : Location{their_name, conflict.their_line},
        fmt::format("waiver conflict: {}; merge or rebase onto {}, and keep the line that should hold",
                    conflict.describe("this branch", base), base),
        ErrorKind::conflict);
  }
  std::vector<Waiver> waivers;
  for (size_t i = 0; i < merged.origins.size(); ++i) {
    const Location where{merged.origins[i].side == MergeSide::ours ? our_name : their_name,
                         merged.origins[i].line};
    if (auto waiver = parse_waiver(merged.file.lines()[i].text, where); !waiver) {
      diagnostics.error(where, waiver.error().message);
    } else if (*waiver) {
      waivers.push_back(std::move(**waiver));
    }
  }
  if (diagnostics.error_count() > earlier_errors) {
    return std::nullopt;
  }
  return BaseWaivers{point->target, waivers_in(*theirs, their_name), Waivers(std::move(waivers)),
                     point->target != point->fork};
}

}  // namespace proctor
