#include "inputs/pytest_sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "evidence/stage_inputs.hpp"
#include "plan/pytest_entry.hpp"
#include "process/file_stamp.hpp"

namespace proctor {
namespace {

// A file that comes before a slash in the path is a link, which counts with all that it leads to.
bool snapshot_shows(const Snapshot& snapshot, const std::string& path) {
  for (size_t end = path.size(); end != std::string::npos && end > 0; end = path.rfind('/', end - 1)) {
    if (snapshot.find(std::string_view(path).substr(0, end)) != nullptr) {
      return true;
    }
  }
  const auto first = std::ranges::lower_bound(snapshot.files, path + "/", {}, &InputFile::path);
  return path == "." || (first != snapshot.files.end() && is_within(first->path, path));
}

bool may_be_made_by_needs(const Catalog& catalog, const StageDefinition& stage, const std::string& path) {
  const auto holds = [&](const std::string& output) { return is_within(path, output); };
  return std::ranges::any_of(definitions_within_reach(catalog, stage), [&](const StageDefinition* need) {
    return need->outputs ? std::ranges::any_of(*need->outputs, holds)
                         : need->is_step() && !is_within(path, "..");
  });
}

}  // namespace

Result<> check_pytest_sources(const Snapshot& snapshot, const std::string& root, const Catalog& catalog,
                              const StageDefinition& stage, const PlannedTest& test) {
  const auto entry = test.runner->kind.has_node_ids ? parse_pytest_entry(test.id) : PytestEntry{};
  for (const std::string& target : entry ? entry->targets : std::vector<std::string>{}) {
    const auto absolute =
        (std::filesystem::path(root) / test.runner->dir / target_path(target)).lexically_normal();
    std::string path = absolute.lexically_relative(root).string();
    if (path.ends_with('/')) {
      path.pop_back();
    }
    if (!snapshot_shows(snapshot, path) && !may_be_made_by_needs(catalog, stage, path)) {
      return fail(ErrorKind::not_found,
                  fmt::format("'{}' is ignored by git, or is not in the checkout", path));
    }
  }
  return {};
}

}  // namespace proctor
