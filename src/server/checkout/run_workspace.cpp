#include "server/checkout/run_workspace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/digest.hpp"
#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "process/secret_variables.hpp"
#include "server/checkout/workspace.hpp"

namespace proctor {
namespace {

std::string workspace_key(RunId run) {
  return fmt::format("workspace:{}", run);
}

// The file holds the sandbox's command and then each variable. A null byte ends each of them.
std::string confinement_file(const std::string& folder) {
  return folder + "/confinement";
}

// On NFS, an exclusive lock needs a file that is open for writing.
bool has_open_shell(const std::string& folder) {
  const Descriptor file(::open(confinement_file(folder).c_str(), O_RDWR | O_CLOEXEC));
  return file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

constexpr std::string_view k_fixed_prefix = "workspace-";

std::string name_of_workspace(const std::string& folder) {
  return std::filesystem::path(folder).filename().string();
}

std::string fixed_owner_key(const std::string& name) {
  return "workspace-owner:" + name;
}

std::string own_folder(const ServerConfig& config, RunId run) {
  const std::string folder = config.run_folder(run);
  std::error_code ignored;
  const bool is_taken = std::filesystem::exists(std::filesystem::symlink_status(folder, ignored));
  return is_taken ? folder + "-" + random_token().substr(0, 8) : folder;
}

// Unlike `workspace_key`, this outlives the workspace, as the run's outputs do.
std::string first_name_key(RunId run) {
  return fmt::format("workspace-name:{}", run);
}

Result<std::string> make_fixed_workspace(const ServerConfig& config, const std::string& preferred) {
  if (std::string folder = config.workspace + "/" + preferred; !preferred.empty() && make_workspace(folder)) {
    return folder;
  }
  for (int number = 1;; ++number) {
    std::string folder = fixed_workspace(config, number);
    if (const auto made = make_workspace(folder); made || made.error().kind != ErrorKind::conflict) {
      return made.map([&] { return folder; });
    }
  }
}

}  // namespace

std::string fixed_workspace(const ServerConfig& config, int number) {
  return fmt::format("{}/{}{}", config.workspace, k_fixed_prefix, number);
}

// A fixed path changes hands only inside a transaction, which no two processes can have at once.
Result<std::string> make_run_workspace(const ServerConfig& config, BotStore& store, RunId run,
                                       bool will_be_kept) {
  // A run that was interrupted before it began has a workspace already.
  (void)remove_run_workspace(config, store, run);
  Result<std::string> made;
  store.transaction([&] {
    std::string own = own_folder(config, run);
    const auto maker = store.run(run).value_or(BotRun{}).outputs_from;
    made = will_be_kept ? make_workspace(own).map([&] { return own; })
                        : make_fixed_workspace(config, maker ? store.value(first_name_key(*maker)) : "");
    if (made) {
      store.set_value(workspace_key(run), *made);
    }
    if (made && !will_be_kept) {
      store.set_value(fixed_owner_key(name_of_workspace(*made)), std::to_string(run));
      store.set_value(first_name_key(run), name_of_workspace(*made));
    }
  });
  return made;
}

Result<> vacate_run_workspace(const ServerConfig& config, BotStore& store, RunId run) {
  Result<> moved;
  store.transaction([&] {
    const std::string folder = run_workspace(store, run);
    const std::string name = name_of_workspace(folder);
    if (!name.starts_with(k_fixed_prefix)) {
      return;
    }
    // A crash may have kept the store from learning of an earlier move, and another run may have the path
    // now.
    const bool is_owner = workspace_owner(store, name) == run;
    const std::string own = own_folder(config, run);
    if (is_owner && std::rename(folder.c_str(), own.c_str()) != 0 && errno != ENOENT) {
      moved = fail(ErrorKind::system, fmt::format("cannot move '{}': {}", folder, system_error_text()));
      return;
    }
    if (is_owner) {
      store.set_value(fixed_owner_key(name), "");
    }
    store.set_value(workspace_key(run), is_owner ? own : "");
  });
  return moved;
}

std::optional<RunId> workspace_owner(BotStore& store, const std::string& name) {
  return name.starts_with(k_fixed_prefix) ? parse_integer(store.value(fixed_owner_key(name)))
         : name.starts_with("run-")       ? parse_integer(split(name, '-')[1])
                                          : std::nullopt;
}

std::string run_workspace(BotStore& store, RunId run) {
  return store.value(workspace_key(run));
}

Result<> remove_run_workspace(const ServerConfig& config, BotStore& store, RunId run) {
  if (auto vacated = vacate_run_workspace(config, store, run); !vacated) {
    return vacated;
  }
  const std::string folder = run_workspace(store, run);
  if (folder.empty()) {
    return {};
  }
  if (has_open_shell(folder)) {
    return fail(ErrorKind::conflict, fmt::format("a shell is open in '{}'", folder));
  }
  return remove_workspace(folder).map([&] { store.set_value(workspace_key(run), ""); });
}

Result<> keep_workspace(const std::string& folder, const std::vector<std::string>& sandbox) {
  std::string text = quote_words(sandbox) + '\0';
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!is_own_secret(split(*variable, '=').front())) {
      text.append(*variable).push_back('\0');
    }
  }
  const std::string path = confinement_file(folder);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), text)) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", path, system_error_text()));
  }
  return {};
}

Result<KeptWorkspace> open_kept_workspace(const std::string& folder,
                                          const std::vector<std::string>& sandbox) {
  auto lock = lock_file(confinement_file(folder), {.shared = true, .wait = true});
  const auto text = read_file(confinement_file(folder));
  if (!lock || !text) {
    return fail(lock ? text.error() : lock.error());
  }
  const auto parts = split(*text, '\0');
  if (text->empty() || parts.front() != quote_words(sandbox)) {
    return fail(
        ErrorKind::conflict,
        "tests.user or tests.wrapper has changed since this run, so a shell would not be confined as its "
        "tests were; post the command again");
  }
  KeptWorkspace kept{{}, std::move(*lock)};
  std::for_each(parts.begin() + 1, parts.end(), [&](std::string_view variable) {
    if (const size_t equals = variable.find('='); equals != std::string_view::npos) {
      kept.environment.emplace(variable.substr(0, equals), variable.substr(equals + 1));
    }
  });
  return kept;
}

}  // namespace proctor
