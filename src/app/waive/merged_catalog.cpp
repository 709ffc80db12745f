#include "app/waive/merged_catalog.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "app/waive_file.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "git/git.hpp"
#include "git/merge_preview.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// A temporary copy of the project's own files, with the merge applied to it.
class MergedCopy {
 public:
  MergedCopy(const Project& project, std::string commit) : m_project(project), m_commit(std::move(commit)) {
    std::error_code error;
    m_folder = fs::temp_directory_path(error) / ("proctor-" + random_token());
    // The copy lies as deep as the project, because a configured path may start with "..".
    m_copy.root = (m_folder / "files" / fs::path(project.root).relative_path()).string();
  }
  MergedCopy(const MergedCopy&) = delete;
  ~MergedCopy() {
    std::error_code error;
    fs::remove_all(m_folder, error);
  }

  Result<Catalog> load() {
    if (const auto added = add({k_config_file}); !added) {
      return fail(added.error());
    }
    Diagnostics diagnostics;
    Config config = load_config(m_copy, diagnostics);
    std::vector<std::string> paths{config.project.durations.path};
    for (const auto* configured : {&config.project.stages, &config.project.test_lists}) {
      std::ranges::transform(*configured, std::back_inserter(paths), &ConfiguredPath::path);
    }
    if (const auto added = add(paths); !added) {
      return fail(added.error());
    }
    // The caller merges the waivers itself.
    if (const auto waives = in_copy(config.project.waives.path)) {
      if (const auto emptied = write_file_atomically(*waives, ""); !emptied) {
        return fail(emptied.error());
      }
    }
    Catalog catalog = load_catalog(m_copy, std::move(config), diagnostics);
    if (diagnostics.has_errors()) {
      return fail(ErrorKind::invalid_input,
                  "the merged files have errors: " + std::string(lines(diagnostics.text()).front()));
    }
    return catalog;
  }

  const std::vector<std::string>& conflicts() const { return m_conflicts; }

 private:
  // Returns nothing for a path that leads out of the temporary folder.
  std::optional<fs::path> in_copy(const std::string& path) const {
    const fs::path place = fs::path(m_copy.path(path)).lexically_normal();
    return place.string().starts_with((m_folder / "files/").lexically_normal().string())
               ? std::optional(place)
               : std::nullopt;
  }

  Result<> add(const std::vector<std::string>& paths) {
    const fs::path from_top = checkout_prefix(m_project.root);
    std::vector<std::string> tracked;
    std::vector<fs::path> places;
    for (const std::string& path : paths) {
      const auto place = in_copy(path);
      if (!place) {
        continue;
      }
      std::error_code error;
      const fs::path real = fs::weakly_canonical(m_project.path(path), error);
      fs::create_directories(place->parent_path(), error);
      fs::copy(real, *place, fs::copy_options::recursive | fs::copy_options::skip_existing, error);
      const fs::path relative = real.lexically_relative(m_project.root);
      if (!(from_top / relative).lexically_normal().string().starts_with("../")) {
        tracked.push_back(relative.string());
        places.push_back(*place);
      }
    }
    const auto preview =
        tracked.empty() ? MergePreview{} : preview_merge(m_project.root, m_commit, tracked, m_folder / "git");
    if (!preview) {
      return fail(preview.error());
    }
    std::ranges::copy(preview->conflicts, std::back_inserter(m_conflicts));
    for (const auto& [path, content] : preview->changed) {
      for (size_t i = 0; i < tracked.size(); ++i) {
        const fs::path inner = fs::path(path).lexically_relative(tracked[i]);
        if (inner.empty() || *inner.begin() == "..") {
          continue;
        }
        const fs::path file = inner == "." ? places[i] : places[i] / inner;
        std::error_code error;
        fs::remove(file, error);
        if (auto written = content ? write_file_atomically(file, *content) : Result<>{}; !written) {
          return written;
        }
      }
    }
    return {};
  }

  const Project& m_project;
  std::string m_commit;
  fs::path m_folder;
  Project m_copy;
  std::vector<std::string> m_conflicts;
};

}  // namespace

Catalog merged_catalog(const Project& project, Catalog own, const std::string& base,
                       const std::string& commit, Diagnostics& diagnostics) {
  MergedCopy copy(project, commit);
  auto merged = copy.load();
  if (!merged) {
    diagnostics.warning({}, fmt::format("the effect is shown on this branch's own lists and stages, because "
                                        "they could not be merged with {}: {}",
                                        base, merged.error().message));
    return own;
  }
  for (const std::string& path : copy.conflicts()) {
    if (fs::path(path) != tracked_waive_file(project, own.config)) {
      diagnostics.warning(
          {path},
          fmt::format("this file conflicts with {}, so the effect is shown on this branch's version", base));
    }
  }
  return std::move(*merged);
}

}  // namespace proctor
