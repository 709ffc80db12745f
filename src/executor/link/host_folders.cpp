#include "executor/link/host_folders.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cerrno>
#include <chrono>
#include <filesystem>

#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/link/file_tree.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view k_claim_suffix = ".run";

constexpr std::string_view k_agent_chooser = R"sh(#!/bin/sh
agent="${0%/*}/agents/$(uname -m)"
[ -x "$agent" ] && exec "$agent" "$@"
echo "proctor: error: there is no agent for $(uname -m); name one in 'agents'" >&2
exit 1
)sh";

bool is_long_unused(const fs::path& path) {
  constexpr std::chrono::days k_longest_unused{7};
  std::error_code error;
  const auto used = fs::last_write_time(path, error);
  return !error && fs::file_time_type::clock::now() - used > k_longest_unused;
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// The folder is private, because journals hold the tests' output and environment.
Result<> make_private_folder(const fs::path& path) {
  std::error_code ignored;  // mkdir says why
  fs::create_directories(path.parent_path(), ignored);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return fail(ErrorKind::system, fmt::format("cannot make '{}': {}", path.string(), system_error_text()));
  }
  return {};
}

// Some file systems have no locks. Making the link is atomic even there.
Result<Descriptor> lock_base(const std::string& base) {
  return lock_file(base + "/lock", {.wait = true, .create = 0600});
}

Result<std::string> claim_workspace(const std::string& run, const std::string& prefix) {
  std::error_code error;
  if (const fs::path claimed = fs::read_symlink(run + "/workspace", error); !error) {
    return claimed.string();
  }
  for (int number = 1;; ++number) {
    std::string workspace = fmt::format("{}-{}", prefix, number);
    const std::string claim = workspace + std::string(k_claim_suffix);
    if (fs::is_symlink(claim, error) && !fs::exists(claim, error) && !error) {
      ::unlink(claim.c_str());
    }
    const bool is_claimed = ::symlink(run.c_str(), claim.c_str()) == 0;
    if (is_claimed && ::symlink(workspace.c_str(), (run + "/workspace").c_str()) == 0) {
      return workspace;
    }
    if (is_claimed || errno != EEXIST) {
      return fail(ErrorKind::system, fmt::format("cannot make '{}': {}", claim, system_error_text()));
    }
  }
}

// The program lies in the run's folder, since a container sees only that and the workspace.
Result<> provide_program(const HostFolders& folders, bool has_further_agents) {
  std::error_code error;
  const fs::path own = fs::read_symlink("/proc/self/exe", error);
  mark_as_used(own);
  const fs::path copy = has_further_agents ? fs::path(folders.run) / k_agents_folder / own_architecture()
                                           : fs::path(folders.program);
  fs::create_directories(copy.parent_path(), error);
  if (fs::create_hard_link(own, copy, error); error) {
    fs::copy_file("/proc/self/exe", copy, fs::copy_options::skip_existing, error);
  }
  if (error && !is_present(copy)) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", copy.string(), error.message()));
  }
  if (is_present(folders.program)) {
    return {};
  }
  return write_file_atomically(folders.program, k_agent_chooser).map([&] {
    ::chmod(folders.program.c_str(), 0755);
  });
}

void remove_where(const std::string& folder, const auto& is_unwanted) {
  for (const FolderEntry& entry : list_folder(folder).value_or(FolderEntries{})) {
    if (is_unwanted(folder + "/" + entry.name)) {
      (void)FileTree(folder).remove(entry.name, true);  // what is left costs only disk space
    }
  }
}

}  // namespace

void mark_as_used(const std::string& path) {
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

void remove_long_unused(const std::string& folder) {
  remove_where(folder, is_long_unused);
}

std::string own_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

Result<HostFolders> open_own_folders(HostFolders wanted) {
  return make_private_folder(wanted.run)
      .and_then([&] { return make_private_folder(wanted.workspace); })
      .map([&] { return std::move(wanted); });
}

Result<HostFolders> open_shared_folders(const std::string& base, const std::string& run,
                                        const std::string& workspace, bool has_further_agents) {
  std::error_code error;
  HostFolders folders{.base = fs::canonical(base, error)};
  if (error) {
    return fail(ErrorKind::system, fmt::format("cannot use '{}': {}", base, error.message()));
  }
  folders.run = folders.base + "/runs/" + run;
  folders.program = folders.run + "/proctor-agent";
  const auto lock = lock_base(folders.base);
  return make_private_folder(folders.base + "/workspaces")
      .and_then([&] { return make_private_folder(folders.run); })
      .and_then([&] { return claim_workspace(folders.run, folders.base + "/workspaces/" + workspace); })
      .and_then([&](const std::string& claimed) { return make_private_folder(folders.workspace = claimed); })
      .and_then([&] { return provide_program(folders, has_further_agents); })
      .map([&] {
        mark_as_used(folders.workspace);
        return folders;
      });
}

void release_shared_folders(const HostFolders& folders) {
  const auto lock = lock_base(folders.base);
  remove_where(folders.base + "/runs", [&](const std::string& run) {
    return run == folders.run || is_long_unused(run + k_lease_file);
  });
  remove_where(folders.base + "/workspaces", [](const std::string& path) {
    return path.ends_with(k_claim_suffix)
               ? !is_present(path)
               : !is_present(path + std::string(k_claim_suffix)) && is_long_unused(path);
  });
  remove_long_unused(folders.base + "/" + k_agents_folder);
}

}  // namespace proctor
