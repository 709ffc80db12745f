#include "app/waive_file.hpp"

#include <filesystem>

#include "base/file_replace.hpp"
#include "base/files.hpp"
#include "git/git.hpp"

namespace proctor {

std::optional<TextFile> read_text_file(const std::string& path, const std::string& name,
                                       Diagnostics& diagnostics) {
  std::error_code error;
  const auto bytes = std::filesystem::exists(path, error) || error ? read_file(path) : std::string();
  if (!bytes) {
    diagnostics.error({name}, bytes.error().message);
  }
  if (!bytes || !decode_source(name, *bytes, diagnostics)) {
    return std::nullopt;
  }
  return TextFile::parse(*bytes).value();
}

std::string waive_file_name(const Config& config) {
  return std::filesystem::path(config.project.waives.path).lexically_normal().string();
}

std::string tracked_waive_file(const Project& project, const Config& config) {
  std::error_code error;
  const auto real = std::filesystem::weakly_canonical(project.path(config.project.waives.path), error);
  return error ? config.project.waives.path : real.lexically_relative(project.root).string();
}

Result<Descriptor> lock_waive_file(const Project& project) {
  Diagnostics reported_later;
  return lock_for_edit(project.path(waive_file_name(load_config(project, reported_later))));
}

std::optional<WaiveEdit> WaiveEdit::begin(const Project& project, Diagnostics& diagnostics) {
  auto lock = lock_waive_file(project);
  if (!lock) {
    diagnostics.error({}, lock.error().message);
    return std::nullopt;
  }
  Catalog catalog = load_catalog(project, diagnostics);
  const std::string name = waive_file_name(catalog.config);
  auto file = diagnostics.has_errors() ? std::nullopt : read_text_file(project.path(name), name, diagnostics);
  if (!file) {
    return std::nullopt;
  }
  // A text editor ignores the lock, so the file may have changed since the catalog was read.
  catalog.waivers = parse_waivers({name, file->text()}, diagnostics);
  std::string original = file->bytes();
  return WaiveEdit{std::move(*lock), std::move(catalog), name, std::move(*file), std::move(original)};
}

Result<> WaiveEdit::save(const Project& project) const {
  return save_edited_file(project.path(name), original, file.bytes());
}

Result<> WaiveEdit::finish(const Project& project, bool dry_run) {
  auto saved = dry_run ? Result<>{} : save(project);
  lock.reset();
  return saved;
}

FileHistory waive_file_history(const Project& project, const Catalog& catalog, Diagnostics& diagnostics) {
  if (diagnostics.has_errors() || catalog.waivers.all().empty()) {
    return {};
  }
  const Config& config = catalog.config;
  auto history = file_history(project.root, "HEAD", tracked_waive_file(project, config));
  if (!history) {
    diagnostics.warning(
        {}, "the waivers' ages are unknown, because git has no history of " + waive_file_name(config));
    return {};
  }
  if (is_shallow(project.root)) {
    diagnostics.warning(
        {}, "this clone is shallow, so the waivers may be older; 'git fetch --unshallow' fixes that");
  }
  return std::move(*history);
}

}  // namespace proctor
