#include "server/checkout/run_workspace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "base/digest.hpp"
#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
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

}  // namespace

Result<std::string> make_run_workspace(const ServerConfig& config, BotStore& store, RunId run) {
  // A run that was interrupted before it began has a workspace already.
  (void)remove_run_workspace(store, run);
  std::string folder = config.run_folder(run);
  auto made = make_workspace(folder);
  if (!made && made.error().kind == ErrorKind::conflict) {
    folder += "-" + random_token().substr(0, 8);
    made = make_workspace(folder);
  }
  return made.map([&] {
    store.set_value(workspace_key(run), folder);
    return folder;
  });
}

std::string run_workspace(BotStore& store, RunId run) {
  return store.value(workspace_key(run));
}

Result<> remove_run_workspace(BotStore& store, RunId run) {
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
    text.append(*variable).push_back('\0');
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
