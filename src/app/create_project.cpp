#include "app/create_project.hpp"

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

}  // namespace

UseCaseResult<CreatedProject> create_project(const InitProjectRequest& request, Diagnostics& diagnostics) {
  const InitRequest suites{real_folder_if_given(request.ctest), real_folder_if_given(request.pytest),
                           request.gpu};
  return write_new_project(scaffold_project(real_folder(request.root.value_or(".")), suites, diagnostics),
                           request.write, diagnostics);
}

UseCaseResult<CreatedProject> create_project(const ImportProjectRequest& request, Diagnostics& diagnostics) {
  const std::string& checkout = request.checkout.value();
  return write_new_project(
      scaffold_import(real_folder(checkout), real_folder(request.root.value_or(checkout)), diagnostics),
      request.write, diagnostics);
}

}  // namespace proctor
