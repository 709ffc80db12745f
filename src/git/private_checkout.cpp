#include "git/private_checkout.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

// A checkout may have to download LFS files.
constexpr Seconds k_checkout_timeout{3600};

// An inherited variable could point git at the user's repository, whatever the folder is.
Result<std::string> git_in(const std::string& folder, std::vector<std::string> words) {
  words.insert(words.begin(), {"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"});
  return run_git({std::move(words),
                  folder,
                  {},
                  {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"}},
                 k_checkout_timeout);
}

// The repository is named, so that git cannot find one further up if a test has removed it.
Result<std::string> git_in_clone(const std::string& top, std::vector<std::string> words) {
  words.insert(words.begin(), {"--git-dir=" + top + "/.git", "--work-tree=" + top});
  return git_in(top, std::move(words));
}

bool is_there(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

fs::path git_folder_of(const std::string& source, const char* which) {
  return fs::path(source) / trim(git_in(source, {"rev-parse", which}).value_or(".git"));
}

Result<> clone_borrowing(const std::string& source, const std::string& top) {
  std::error_code error;
  fs::remove_all(top, error);
  const auto cloned =
      git_in(source, {"clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin",
                      "--config", "gc.auto=0", "--config",
                      "lfs.storage=" + (git_folder_of(source, "--git-common-dir") / "lfs").string(), "--",
                      source, top});
  if (!cloned) {
    return fail(cloned.error());
  }
  // LFS files, and the objects that a partial clone lacks, come from the source's own origin.
  for (const char* key :
       {"remote.origin.url", "remote.origin.promisor", "remote.origin.partialclonefilter"}) {
    if (const auto value = git_in(source, {"config", "--get", key})) {
      (void)git_in_clone(top, {"config", "--", key, std::string(trim(*value))});
    }
  }
  return {};
}

// The commit of each submodule, by its path.
Result<std::map<std::string, std::string>> submodules_at(const std::string& top, const std::string& commit) {
  return git_in_clone(top, {"ls-tree", "-r", "-d", "-z", commit}).map([](const std::string& output) {
    constexpr std::string_view k_submodule = "160000 commit ";
    std::map<std::string, std::string> found;
    for (const std::string_view line : split(output, '\0')) {
      if (const size_t tab = line.find('\t'); line.starts_with(k_submodule)) {
        found.emplace(line.substr(tab + 1), line.substr(k_submodule.size(), tab - k_submodule.size()));
      }
    }
    return found;
  });
}

// Git keeps the repository of a submodule that a later commit has removed.
std::optional<std::string> submodule_source(const std::string& source, const std::string& path) {
  if (is_there(fs::path(source) / path / ".git")) {
    return source + "/" + path;
  }
  const fs::path kept = git_folder_of(source, "--git-dir") / "modules" / path;
  return is_there(kept / "HEAD") ? std::optional(kept.string()) : std::nullopt;
}

Result<Descriptor> lock_folder(const std::string& folder) {
  return lock_file(folder + "/.lock", {.create = 0600});
}

void remove_abandoned_checkouts(const std::string& prefix) {
  std::error_code error;
  for (fs::directory_iterator it(fs::path(prefix).parent_path(), error), end; !error && it != end;
       it.increment(error)) {
    const std::string path = it->path().string();
    struct stat status {};
    std::error_code ignored;
    // The file of ignore rules is written once the lock is held.
    if (path.starts_with(prefix) && ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == ::geteuid() && is_there(path + "/.gitignore") && lock_folder(path)) {
      fs::remove_all(path, ignored);
    }
  }
}

}  // namespace

Result<PrivateCheckout> PrivateCheckout::create(const std::string& source_top, const std::string& prefix) {
  remove_abandoned_checkouts(prefix);
  auto folder = TemporaryFolder::create(prefix, false);
  if (!folder) {
    return fail(folder.error());
  }
  PrivateCheckout checkout;
  std::error_code error;
  checkout.m_source = source_top;
  checkout.m_top = fs::weakly_canonical(folder->path(), error) / fs::path(source_top).filename();
  checkout.m_folder = std::move(*folder);
  // On a file system without locks, no other process gets this one either.
  if (auto lock = lock_folder(checkout.m_folder.path())) {
    checkout.m_lock = std::move(*lock);
  }
  // The folder may lie inside the source.
  return write_file_atomically(checkout.m_folder.path() + "/.gitignore", "*\n").map([&] {
    return std::move(checkout);
  });
}

Result<> PrivateCheckout::switch_to(const std::string& source, const std::string& top,
                                    const std::string& commit) {
  if (auto cloned = is_there(top + "/.git") ? Result<>{} : clone_borrowing(source, top); !cloned) {
    return cloned;
  }
  const auto submodules = submodules_at(top, commit);
  if (!submodules) {
    return fail(submodules.error());
  }
  for (const std::string& path : std::exchange(m_submodules[top], {})) {
    if (std::error_code error; !submodules->contains(path)) {
      fs::remove_all(fs::path(top) / path, error);
    }
  }
  const auto switched =
      git_in_clone(top, {"checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit})
          .and_then([&](const std::string&) {
            return git_in_clone(top, {"clean", "-qffdx"});
          });
  if (!switched) {
    return fail(switched.error());
  }
  for (const auto& [path, id] : *submodules) {
    m_submodules[top].insert(path);
    const auto inner = submodule_source(source, path);
    if (const auto done = inner ? switch_to(*inner, top + "/" + path, id) : Result<>{}; !done) {
      return fail(done.error().kind,
                  fmt::format("the submodule {} cannot be put at {:.7}: {}", path, id, done.error().message));
    }
  }
  return {};
}

}  // namespace proctor
