#include "app/create_project.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "app/import_project.hpp"
#include "app/init_project.hpp"

namespace proctor {
namespace {

// Makes the path absolute, and resolves the links in the part of it that exists.
std::string real_folder(const std::string& path) {
  std::error_code error;
  std::string real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error).string();
  if (real.size() > 1 && real.ends_with('/')) {
    real.pop_back();
  }
  return error ? path : real;
}

std::optional<std::string> real_folder_if_given(const std::optional<std::string>& path) {
  return path ? std::optional(real_folder(*path)) : std::nullopt;
}

UseCaseResult<CreatedProject> write_new_project(Scaffold scaffold, const WriteOptions& write,
                                                Diagnostics& diagnostics) {
  if (!diagnostics.has_errors()) {
    check_scaffold(scaffold, write.force, diagnostics);
  }
  if (!diagnostics.has_errors() && !write.dry_run) {
    write_scaffold(scaffold, diagnostics);
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const bool in_working_directory = scaffold.root == real_folder(".");
  return CreatedProject{std::move(scaffold), in_working_directory};
}

UseCaseResult<CreatedProject> update_project(const std::string& checkout, const std::string& root,
                                             const ImportProjectRequest& request, Diagnostics& diagnostics) {
  RepeatedImport repeated = repeat_import(checkout, root, request.write.force, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  if (request.check) {
    return CreatedProject{std::move(repeated.scaffold), root == real_folder("."),
                          std::move(repeated.differences)};
  }
  diagnostics.append(repeated.warnings);
  for (const ImportDifference& difference : repeated.differences) {
    if (difference.kept) {
      diagnostics.warning(difference.where,
                          difference.message + "; your edit is kept, and --force would undo it");
    }
  }
  return write_new_project(std::move(repeated.scaffold), {.force = true, .dry_run = request.write.dry_run},
                           diagnostics)
      .map([&](CreatedProject created) {
        created.differences = std::move(repeated.differences);
        return created;
      });
}

}  // namespace

UseCaseResult<CreatedProject> create_project(const InitProjectRequest& request, Diagnostics& diagnostics) {
  const InitRequest suites{real_folder_if_given(request.ctest), real_folder_if_given(request.pytest),
                           request.gpu};
  return write_new_project(scaffold_project(real_folder(request.root.value_or(".")), suites, diagnostics),
                           request.write, diagnostics);
}

UseCaseResult<CreatedProject> create_project(const ImportProjectRequest& request, Diagnostics& diagnostics) {
  const std::string checkout = real_folder(request.checkout.value());
  const std::string root = real_folder(request.root.value_or(checkout));
  if (request.check && request.write.force) {
    return reject("--check writes nothing, so it contradicts --force");
  }
  if (has_earlier_import(root)) {
    return update_project(checkout, root, request, diagnostics);
  }
  if (request.check) {
    return reject(fmt::format("there is nothing to check, because {} lacks proctor.yml or {}; import first",
                              root, k_import_record));
  }
  return write_new_project(scaffold_import(checkout, root, diagnostics), request.write, diagnostics);
}

}  // namespace proctor
