#include "server/checkout/lfs_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t k_largest_pointer = 1024;

std::string object_path(const BareRepository& repository, const std::string& object) {
  return fmt::format("{}/lfs/objects/{}/{}/{}", repository.folder(), object.substr(0, 2), object.substr(2, 2),
                     object);
}

bool is_pointer_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(fs::symlink_status(path, error)) &&
         fs::file_size(path, error) < k_largest_pointer &&
         read_file(path).value_or("").starts_with("version ");
}

}  // namespace

Result<std::vector<LfsFile>> list_lfs_files(const BareRepository& repository, const std::string& commit) {
  const auto found = repository.git({"grep", "-z", "-I", "--no-color", "--no-line-number", "--no-column",
                                     "-o", "-E", "^oid sha256:[0-9a-f]{64}", commit});
  if (!found && !found.error().message.empty()) {  // git fails without a word if nothing matches
    return fail(found.error());
  }
  std::vector<LfsFile> files;
  const std::string output = found.value_or("");
  // Each match is COMMIT:PATH, a null byte, and a line.
  for (std::string_view rest = output; contains(rest, {"\0", 1});) {
    const size_t end_of_path = rest.find('\0');
    const size_t end = std::min(rest.find('\n', end_of_path), rest.size() - 1);
    const size_t object = rest.find(':', end_of_path) + 1;
    files.push_back({std::string(rest.substr(0, end_of_path).substr(commit.size() + 1)),
                     std::string(rest.substr(object, end - object))});
    rest.remove_prefix(end + 1);
  }
  return files;
}

bool keep_lfs_objects(const BareRepository& repository, const std::vector<LfsFile>& files) {
  bool has_all = true;
  for (const LfsFile& file : files) {
    std::error_code error;
    fs::last_write_time(object_path(repository, file.object), fs::file_time_type::clock::now(), error);
    has_all = has_all && !error;
  }
  return has_all;
}

Result<> fetch_lfs_files(const BareRepository& repository, const std::string& commit,
                         const std::vector<LfsFile>& files) {
  if (keep_lfs_objects(repository, files)) {
    return {};
  }
  if (!find_program({{"git-lfs"}})) {
    return fail(
        ErrorKind::invalid_input,
        "the commit has LFS files, but the server lacks git-lfs. Its operator can install that, or give "
        "this repository 'lfs: false'.");
  }
  return repository.fetch_lfs_objects(commit)
      .map([&] { keep_lfs_objects(repository, files); })
      .map_error([](const Error& error) {
        return Error{error.kind, "the LFS files cannot be fetched: " + error.message};
      });
}

Result<std::vector<std::string>> place_lfs_files(const BareRepository& repository,
                                                 const std::vector<LfsFile>& files,
                                                 const std::string& checkout) {
  const auto listed =
      files.empty()
          ? ""
          : repository.git_in(checkout, {"--no-literal-pathspecs", "ls-files", "-z", ":(attr:filter=lfs)"});
  if (!listed) {
    return fail(listed.error());
  }
  const auto names = null_ended(*listed);
  const std::set<std::string> given_to_lfs(names.begin(), names.end());
  std::vector<std::string> placed;
  for (const LfsFile& file : files) {
    const fs::path path = fs::path(checkout) / file.path;
    std::error_code error;
    if (!given_to_lfs.contains(file.path) || !is_pointer_file(path) ||
        fs::canonical(path, error) != fs::canonical(checkout, error) / file.path) {
      continue;
    }
    const fs::perms permissions = fs::status(path, error).permissions();
    if (fs::copy_file(object_path(repository, file.object), path, fs::copy_options::overwrite_existing,
                      error)) {
      fs::permissions(path, permissions, error);
    }
    if (error) {
      return fail(ErrorKind::system,
                  fmt::format("the LFS file '{}' cannot be checked out: {}", file.path, error.message()));
    }
    placed.push_back(file.path);
  }
  return placed;
}

Result<> hide_lfs_files_from_git(const BareRepository& repository, const std::vector<std::string>& paths,
                                 const std::string& checkout) {
  constexpr std::ptrdiff_t k_paths_per_call = 200;
  for (auto next = paths.begin(); next != paths.end();) {
    const auto end = next + std::min(k_paths_per_call, paths.end() - next);
    std::vector<std::string> words{"update-index", "--assume-unchanged", "--"};
    words.insert(words.end(), next, end);
    if (const auto marked = repository.git_in(checkout, std::move(words)); !marked) {
      return fail(marked.error());
    }
    next = end;
  }
  return {};
}

void remove_unused_lfs_objects(const BareRepository& repository) {
  std::error_code error;
  for (fs::recursive_directory_iterator it(repository.folder() + "/lfs", error), end; it != end;
       it.increment(error)) {
    if (std::error_code ignored;
        it->is_regular_file(ignored) &&
        it->last_write_time(ignored) < fs::file_time_type::clock::now() - k_mirror_retention) {
      fs::remove(it->path(), ignored);
    }
  }
}

}  // namespace proctor
