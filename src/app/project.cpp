#include "app/project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "agent/frameworks/frameworks.hpp"
#include "base/files.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "check/plan_size.hpp"
#include "inputs/source_file.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

bool present(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

bool check_reach(const Project& project, const std::string& name, const Location& where,
                 Diagnostics& diagnostics) {
  const bool inside = project.may_reach(name);
  if (!inside) {
    diagnostics.error(where, fmt::format("'{}' leads out of the checkout; use a path within it", name));
  }
  return inside;
}

// Reads each file once, however many configured paths lead to it.
class SourceReader {
 public:
  SourceReader(const Project& project, Diagnostics& diagnostics)
      : m_project(project), m_diagnostics(diagnostics) {
    claim(k_config_file);
  }

  std::optional<Source> file(const ConfiguredPath& configured) {
    return check_present(configured) && claim(configured.path) ? read(configured.path) : std::nullopt;
  }

  std::vector<Source> files(const std::vector<ConfiguredPath>& paths,
                            const std::set<std::string>& extensions) {
    std::vector<Source> sources;
    for (const ConfiguredPath& configured : paths) {
      for (const std::string& name :
           check_present(configured) ? expand(configured, extensions) : std::set<std::string>{}) {
        if (auto source = claim(name) ? read(name) : std::nullopt) {
          sources.push_back(std::move(*source));
        }
      }
    }
    return sources;
  }

 private:
  bool claim(const std::string& name) {
    std::error_code error;
    const fs::path real = fs::canonical(m_project.path(name), error);
    return m_claimed.insert(error ? name : real.string()).second;
  }

  std::optional<Source> read(const std::string& name) {
    if (m_bytes > k_max_file_bytes || !check_reach(m_project, name, {name}, m_diagnostics)) {
      return std::nullopt;
    }
    auto source =
        read_source(m_project.path(name), fs::path(name).lexically_normal().string(), m_diagnostics);
    m_bytes += source ? source->text.size() : 0;
    if (source && m_bytes > k_max_file_bytes) {
      m_diagnostics.error(
          {source->name},
          "with this file, the lists, stage files, waivers and durations pass the limit of 64 MiB in all");
      return std::nullopt;
    }
    return source;
  }

  bool check_present(const ConfiguredPath& configured) {
    if (!check_reach(m_project, configured.path, configured.where.value_or(Location{configured.path}),
                     m_diagnostics)) {
      return false;
    }
    const fs::path path = m_project.path(configured.path);
    if (present(path) || !configured.where) {
      return present(path);
    }
    std::vector<std::string> siblings;
    std::error_code error;
    for (fs::directory_iterator it(path.parent_path(), error), end; it != end; it.increment(error)) {
      siblings.push_back((fs::path(configured.path).parent_path() / it->path().filename()).string());
    }
    std::ranges::sort(siblings);
    const std::string hint = did_you_mean(nearest_names(configured.path, siblings));
    m_diagnostics.error(*configured.where,
                        fmt::format("'{}' does not exist{}", configured.path,
                                    hint.empty() ? "; create it, or remove the key" : hint));
    return false;
  }

  // Returns the files in a folder, sorted. Hidden files and folders are left out, because editors keep their
  // copies there.
  std::set<std::string> expand(const ConfiguredPath& configured, const std::set<std::string>& extensions) {
    const fs::path folder = m_project.path(configured.path);
    std::error_code error;
    if (!fs::is_directory(folder, error)) {
      return {configured.path};
    }
    std::set<std::string> names;
    std::set<fs::path> searched{fs::canonical(folder, error)};
    for (fs::recursive_directory_iterator it(folder, fs::directory_options::follow_directory_symlink, error),
         end;
         !error && it != end; it.increment(error)) {
      std::error_code ignored;
      const std::string name = (configured.path / it->path().lexically_relative(folder)).string();
      const bool is_folder = it->is_directory(ignored);
      // Links between folders may form a cycle, so each real folder is searched only once.
      if (it->path().filename().string().starts_with('.') ||
          (is_folder && !(check_reach(m_project, name, {name}, m_diagnostics) &&
                          searched.insert(fs::canonical(it->path(), ignored)).second))) {
        it.disable_recursion_pending();
      } else if (!is_folder && extensions.contains(lower(it->path().extension().string()))) {
        names.insert(name);
      }
    }
    if (error) {
      m_diagnostics.error({configured.path}, "cannot be searched: " + error.message());
    }
    return names;
  }

  const Project& m_project;
  Diagnostics& m_diagnostics;
  std::set<std::string> m_claimed;
  size_t m_bytes = 0;
};

}  // namespace

std::string Project::path(const std::string& from_root) const {
  return (fs::path(root) / from_root).string();
}

bool Project::may_reach(const std::string& from_root) const {
  const auto inside = [&](const fs::path& name) {
    std::error_code error;
    return (fs::weakly_canonical(root / name, error).string() + "/").starts_with(root + "/");
  };
  // After a link, the system resolves ".." differently from code that normalises the name. Both results must
  // be inside.
  return !untrusted || (inside(from_root) && inside(fs::path(from_root).lexically_normal()));
}

std::string Project::name(const Config& config) const {
  return config.project.name.empty() ? fs::path(root).filename().string() : config.project.name;
}

Result<Project> find_project(const std::optional<std::string>& start) {
  std::error_code error;
  const fs::path first = fs::canonical(start.value_or("."), error);
  if (error || !fs::is_directory(first, error)) {
    return fail(ErrorKind::not_found, fmt::format("'{}' is not a folder", start.value_or(".")));
  }
  fs::path root = first;
  if (!start || !(present(first / "stages") || present(first / "test_lists"))) {
    while (!present(root / k_config_file) && root.has_relative_path()) {
      root = root.parent_path();
    }
    if (!present(root / k_config_file)) {
      return fail(
          ErrorKind::not_found,
          fmt::format("there is no {} in {} or above it; create one at the project's root (it may be empty) "
                      "or with 'proctor init', or name the root with -C DIR",
                      k_config_file, first.string()));
    }
  }
  const std::string state = environment_value("PROCTOR_STATE").value_or("");
  return Project{
      root.string(),
      (state.empty() ? root / ".proctor" : fs::weakly_canonical(fs::absolute(state), error)).string()};
}

Config load_config(const Project& project, Diagnostics& diagnostics) {
  const std::string path = project.path(k_config_file);
  const auto source = present(path) && check_reach(project, k_config_file, {k_config_file}, diagnostics)
                          ? read_source(path, k_config_file, diagnostics)
                          : std::nullopt;
  Config config = source ? parse_config(*source, runner_kinds(), diagnostics) : Config{};
  // This is done here, so that no command can start a test that sees a webhook's address.
  if (!project.untrusted) {
    for (const WebhookConfig& webhook : config.operator_settings.webhooks) {
      add_own_secrets(webhook.variables());
    }
  }
  return config;
}

Catalog load_catalog(const Project& project, Diagnostics& diagnostics) {
  return load_catalog(project, load_config(project, diagnostics), diagnostics);
}

Catalog load_catalog(const Project& project, Config config, Diagnostics& diagnostics) {
  for (const Runner& runner : config.project.runners) {
    check_reach(project, runner.dir, runner.where, diagnostics);
  }
  SourceReader reader(project, diagnostics);
  CatalogSources sources;
  // Lists are read last, because their folder may also hold the other files.
  sources.waives = reader.file(config.project.waives);
  sources.durations =
      reader.file({config.project.durations.path});  // may be missing until `durations update` runs
  sources.stages = reader.files(config.project.stages, {".yml", ".yaml"});
  sources.lists = reader.files(config.project.test_lists, {".yml", ".yaml", ".txt"});
  Catalog catalog = build_catalog(std::move(config), sources, diagnostics);
  limit_plan_size(catalog, diagnostics);
  return catalog;
}

}  // namespace proctor
