#include "server/checkout/mirror.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/digest.hpp"
#include "base/file_lock.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "git/git.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr Seconds k_transfer_timeout{1800};

std::string trimmed(const std::string& output) {
  return std::string(trim(output));
}

}  // namespace

Mirror::Mirror(const ServerConfig& config, const Repository& repository, const std::string& authorization,
               int abort_fd)
    : m_folder(fmt::format("{}/mirrors/{}.git", config.private_folder(), lower(repository.name))),
      m_url(repository.clone_url),
      m_credentials{{"GIT_TERMINAL_PROMPT", "0"}},
      m_abort_fd(abort_fd) {
  if (!authorization.empty()) {
    m_credentials.insert({{"GIT_CONFIG_COUNT", "1"},
                          {"GIT_CONFIG_KEY_0", "http.extraHeader"},
                          {"GIT_CONFIG_VALUE_0", authorization}});
  }
}

Result<std::string> Mirror::git(const std::string& folder, std::vector<std::string> words) const {
  const bool remote = words.front() == "fetch" || words.front() == "ls-remote";
  // Garbage collection could delete a commit that a waiting run needs.
  words.insert(words.begin(), {"-c", "gc.auto=0", "-c", "maintenance.auto=false"});
  return run_git({std::move(words), folder, remote ? m_credentials : Environment{}}, k_transfer_timeout,
                 m_abort_fd)
      .map_error([&](const Error& error) {  // the address may hold a password
        return Error{error.kind, replace_all(error.message, m_url, "the clone_url")};
      });
}

Result<> Mirror::check_access() const {
  return git("/", {"ls-remote", "--end-of-options", m_url, "HEAD"}).map([](const std::string&) {});
}

Result<std::string> Mirror::fetch_as(const std::string& source, const std::string& name) const {
  std::error_code ignored;  // a failure shows when the folder is locked
  std::filesystem::create_directories(m_folder, ignored);
  return lock_file(m_folder, {.wait = true}).and_then([&](const Descriptor&) {
    const std::string ref = "refs/heads/" + name;
    std::filesystem::remove(m_folder + "/" + ref + ".lock", ignored);  // left by a git that was killed
    return (std::filesystem::exists(m_folder + "/objects", ignored)
                ? ""
                : git(m_folder, {"init", "--bare", "--quiet"}))
        .and_then([&](const std::string&) {
          return git(m_folder, {"fetch", "--quiet", "--no-tags", "--no-recurse-submodules",
                                "--end-of-options", m_url, "+" + source + ":" + ref});
        })
        .and_then([&](const std::string&) {
          return git(m_folder, {"rev-parse", "--verify", ref});
        })
        .map(trimmed);
  });
}

Result<std::string> Mirror::fetch_branch(const std::string& branch) const {
  return fetch_as("refs/heads/" + branch, "branch-" + sha256(branch).substr(0, 16));
}

Result<Revision> Mirror::fetch(const PullRequest& pull) const {
  const std::string name = fmt::format("pull-{}", pull.number);
  // Not every server hands out a commit by its id.
  auto fetched = fetch_as(pull.head, name);
  fetched = fetched ? fetched : fetch_as(fmt::format("refs/pull/{}/head", pull.number), name);
  if (fetched && *fetched != pull.head) {
    return fail(ErrorKind::conflict, fmt::format("the repository offers {} in place of {}",
                                                 short_commit(*fetched), short_commit(pull.head)));
  }
  return fetched.and_then([&](const std::string&) { return fetch_branch(pull.branch); })
      .map([&](const std::string& target) {
        return Revision{pull.head, pull.branch, target};
      });
}

Result<> Mirror::clone_into(const std::string& folder, const Revision& revision, bool borrow) const {
  const auto then = [&](std::vector<std::string> words) {
    return [&, words = std::move(words)](const std::string&) { return git(folder, words); };
  };
  // The lock keeps a fetch from renaming files while they are being copied.
  return lock_file(m_folder, {.wait = true})
      .and_then([&](const Descriptor&) {
        return git("/", {"clone", "--quiet", "--no-checkout", borrow ? "--shared" : "--no-hardlinks",
                         "--origin=mirror", m_folder, folder});
      })
      .and_then(then({"remote", "remove", "mirror"}))
      .and_then(then({"update-ref", "refs/remotes/" + revision.base(),
                      revision.target.empty() ? revision.commit : revision.target}))
      .map([](const std::string&) {});
}

Result<> Mirror::switch_to(const std::string& folder, const std::string& commit) const {
  return git(folder, {"checkout", "--quiet", "--force", "--detach", commit})
      .and_then([&](const std::string&) {
        return git(folder, {"rev-parse", "HEAD"});
      })
      .and_then([&](const std::string& head) {
        return trim(head) == commit ? Result<>{}
                                    : fail(ErrorKind::unavailable, "the checkout is not at " + commit);
      });
}

Result<std::vector<std::string>> Mirror::changed_files(const std::string& from, const std::string& to) const {
  return git(m_folder,
             {"diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", from, to, "--"})
      .map([](const std::string& output) {
        const auto names = split(output, '\0');
        return std::vector<std::string>(names.begin(), names.end() - 1);
      });
}

Result<size_t> Mirror::commits_between(const std::string& from, const std::string& to) const {
  return git(m_folder, {"rev-list", "--count", from + ".." + to, "--"}).map([](const std::string& count) {
    return static_cast<size_t>(parse_integer(trim(count)).value_or(0));
  });
}

std::string Mirror::fork_point(const Revision& revision) const {
  return trimmed(git(m_folder, {"merge-base", revision.target, revision.commit}).value_or(""));
}

}  // namespace proctor
