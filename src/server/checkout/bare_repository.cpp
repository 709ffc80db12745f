#include "server/checkout/bare_repository.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/file_lock.hpp"
#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

constexpr Seconds k_transfer_timeout{1800};
// A commit that was used on some day has the ref refs/used/DAY/COMMIT.
constexpr std::string_view k_used_refs = "refs/used/";

const Environment k_no_configuration{{"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_CONFIG_GLOBAL", "/dev/null"}};

std::string trimmed(const std::string& output) {
  return std::string(trim(output));
}

void drop_output(const std::string& /*output*/) {}

Environment committer_variables(const std::string& seconds_since_epoch) {
  Environment variables = k_no_configuration;
  for (const std::string role : {"GIT_AUTHOR", "GIT_COMMITTER"}) {
    variables.insert({{role + "_NAME", "Proctor"},
                      {role + "_EMAIL", k_committer_address},
                      {role + "_DATE", "@" + seconds_since_epoch + " +0000"}});
  }
  return variables;
}

long long days_since_epoch() {
  return std::chrono::floor<std::chrono::days>(wall_now().time_since_epoch()).count();
}

std::string ref_of_branch(const std::string& branch) {
  return "refs/heads/branch-" + sha256(branch).substr(0, 16);
}

bool is_garbage_ref(std::string_view ref) {
  if (!ref.starts_with(k_used_refs)) {
    return !ref.starts_with("refs/heads/branch-");
  }
  return parse_integer(split(ref, '/')[2]).value_or(0) < days_since_epoch() - k_mirror_retention.count();
}

// A git that was killed leaves these files, and they would block their refs for ever.
void remove_ref_locks(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<fs::path> locks{folder + "/packed-refs.lock"};
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder + "/refs", error), end; it != end; it.increment(error)) {
    if (it->path().extension() == ".lock") {
      locks.push_back(it->path());
    }
  }
  std::ranges::for_each(locks, [&](const fs::path& path) { fs::remove(path, error); });
}

}  // namespace

std::vector<std::string> null_ended(std::string_view output) {
  const auto parts = split(output, '\0');
  return {parts.begin(), parts.end() - 1};
}

// Settings travel in the environment, because other users can read a command line.
Result<std::string> BareRepository::run(Command command, Settings settings) const {
  // The operator's hooks folder may be a relative path, which a pull request could fill.
  settings.insert(settings.begin(), {{"core.hooksPath", "/dev/null"},
                                     {"core.fsmonitor", "false"},
                                     {"submodule.recurse", "false"},
                                     {"gc.auto", "0"},
                                     {"maintenance.auto", "false"}});
  command.env["GIT_CONFIG_COUNT"] = std::to_string(settings.size());
  for (size_t i = 0; i < settings.size(); ++i) {
    command.env[fmt::format("GIT_CONFIG_KEY_{}", i)] = settings[i].first;
    command.env[fmt::format("GIT_CONFIG_VALUE_{}", i)] = settings[i].second;
  }
  return run_git(std::move(command), k_transfer_timeout, m_abort_fd);
}

Result<std::string> BareRepository::git_in(const std::string& folder, std::vector<std::string> words) const {
  return run({std::move(words), folder}, {});
}

// An anonymous fetch needs these few of the operator's settings in order to get through at all.
BareRepository::Settings BareRepository::network_settings() const {
  Settings settings{{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "120"}};
  const auto found =
      git_in("/", {"config", "-z", "--get-regexp", R"(^http\.(.*\.)?(proxy|sslcainfo|sslcapath)$)"});
  for (const std::string& item : null_ended(found.value_or(""))) {
    settings.emplace_back(item.substr(0, item.find('\n')), item.substr(item.find('\n') + 1));
  }
  return settings;
}

BareRepository::Settings BareRepository::git_authorization() const {
  return m_remote.authorization.empty() ? Settings{} : Settings{{"http.extraHeader", m_remote.authorization}};
}

Result<std::string> BareRepository::ask_remote(const std::string& folder, std::vector<std::string> words,
                                               Settings settings) const {
  Command command{std::move(words), folder};
  if (m_remote.anonymous) {
    std::ranges::copy(network_settings(), std::back_inserter(settings));
    command.env = k_no_configuration;
    command.env.insert({{"HOME", m_folder}, {"GIT_ALLOW_PROTOCOL", "http:https"}});  // a home has .netrc
    command.without = {"GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_PARAMETERS", "GIT_SSL_CERT",
                       "GIT_SSL_KEY", "NETRC",       "XDG_CONFIG_HOME"};
  }
  command.env["GIT_TERMINAL_PROMPT"] = "0";
  command.env["LC_ALL"] = "C";  // only its words tell a denial from an outage
  return run(std::move(command), std::move(settings)).map_error([&](Error error) {
    for (const std::string& url : {m_remote.lfs_url, m_remote.url}) {  // they may hold a password
      error.message = url.empty() ? error.message : replace_all(error.message, url, GitRemote{url}.shown());
    }
    return error;
  });
}

Result<Descriptor> BareRepository::lock() const {
  std::error_code ignored;  // a failure shows when the folder is locked
  std::filesystem::create_directories(m_folder, ignored);
  auto held = lock_file(m_folder, {.wait = true});
  if (held && !std::filesystem::exists(m_folder + "/objects", ignored)) {
    if (const auto made = git({"init", "--bare", "--quiet"}); !made) {
      return fail(made.error());
    }
  }
  if (held) {
    remove_ref_locks(m_folder);
  }
  return held;
}

Result<> BareRepository::check_access() const {
  return ask_remote("/", {"ls-remote", "--end-of-options", m_remote.url, "HEAD"}, git_authorization())
      .map(drop_output);
}

Result<std::map<std::string, std::string>> BareRepository::branch_tips() const {
  return ask_remote("/", {"ls-remote", "--heads", "--end-of-options", m_remote.url}, git_authorization())
      .map([](const std::string& listed) {
        constexpr std::string_view k_separator = "\trefs/heads/";
        std::map<std::string, std::string> tips;
        for (const std::string_view line : lines(listed)) {
          if (const size_t at = line.find(k_separator); at != std::string_view::npos) {
            tips.emplace(line.substr(at + k_separator.size()), line.substr(0, at));
          }
        }
        return tips;
      });
}

Result<std::string> BareRepository::fetch(const std::string& refspec) const {
  return ask_remote(m_folder,
                    {"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head",
                     "--prune", "--end-of-options", m_remote.url, refspec},
                    git_authorization());
}

Result<> BareRepository::mark_used(const std::string& commit) const {
  return git({"update-ref", fmt::format("{}{}/{}", k_used_refs, days_since_epoch(), commit),
              commit + "^{commit}"})
      .map(drop_output);
}

Result<std::string> BareRepository::fetch_branch(const std::string& branch) const {
  const std::string ref = ref_of_branch(branch);
  return lock().and_then([&](const Descriptor&) {
    return fetch("+refs/heads/" + branch + ":" + ref)
        .and_then([&](const std::string&) {
          return git({"rev-parse", "--verify", ref});
        })
        .map(trimmed)
        .and_then([&](const std::string& commit) { return mark_used(commit).map([&] { return commit; }); });
  });
}

std::string BareRepository::last_fetched(const std::string& branch) const {
  return trimmed(git({"rev-parse", "--verify", "--quiet", ref_of_branch(branch)}).value_or(""));
}

Result<> BareRepository::fetch_commit(const std::string& commit, const std::string& source) const {
  return lock().and_then([&](const Descriptor&) -> Result<> {
    // Git asks the remote for nothing if it has the commit with all its history.
    if (!fetch("+" + commit + ":refs/fetched/by-id")) {
      const std::string target = source.ends_with('*') ? "refs/fetched/all/*" : "refs/fetched/by-name";
      if (const auto fetched = fetch("+" + source + ":" + target); !fetched) {
        return fail(fetched.error());
      }
    }
    return mark_used(commit).map_error([&](const Error&) {
      return Error{ErrorKind::not_found, "the repository does not offer the commit " + commit};
    });
  });
}

// Git-lfs reads .lfsconfig from the working tree or from HEAD, and this repository has neither.
Result<> BareRepository::fetch_lfs_objects(const std::string& commit) const {
  Settings settings{{"remote.origin.url", m_remote.url}, {"lfs.storage", m_folder + "/lfs"}};
  if (!m_remote.lfs_url.empty()) {
    settings.emplace_back("lfs.url", m_remote.lfs_url);
  }
  // The answer to that one request says where the files are, and gives each its own credentials.
  if (const std::string url = m_remote.lfs_batch_url(); !url.empty() && !m_remote.authorization.empty()) {
    settings.emplace_back("http." + url + ".extraHeader", m_remote.authorization);
  }
  const auto fetched = ask_remote(m_folder, {"lfs", "fetch", "origin", commit}, std::move(settings));
  // After an error, git-lfs logs its environment, which holds the token.
  std::error_code ignored;
  std::filesystem::remove_all(m_folder + "/lfs/logs", ignored);
  return fetched.map(drop_output);
}

Result<> BareRepository::keep(const std::string& commit) const {
  if (std::error_code ignored; !std::filesystem::exists(m_folder, ignored)) {
    return fail(ErrorKind::not_found, "the server has not fetched the repository");
  }
  return lock().and_then([&](const Descriptor&) { return mark_used(commit); });
}

Result<MergeResult> BareRepository::merge(const std::string& target, const std::string& head) const {
  const std::string common = trimmed(git({"merge-base", target, head}).value_or(""));
  if (common.empty()) {
    return fail(ErrorKind::invalid_input,
                "the head and its target share no history, so git cannot merge them");
  }
  if (common == target) {
    return MergeResult{head};
  }
  return lock().and_then([&](const Descriptor&) -> Result<MergeResult> {
    // A merge driver must be defined in git's configuration, and chosen in an attributes file.
    Command command{{"git", "-c", "core.attributesFile=/dev/null", "merge-tree", "--write-tree",
                     "--name-only", "--no-messages", "-z", target, head},
                    m_folder,
                    k_no_configuration,
                    {"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"}};
    const auto answer = capture(command, k_transfer_timeout, m_abort_fd);
    const auto names = null_ended(answer ? answer->out : "");
    if (names.empty() || !answer->status || !(answer->status->is(0) || answer->status->is(1))) {
      return fail(ErrorKind::unavailable, "git merge-tree, which needs git 2.38 or newer, failed: " +
                                              (answer ? trimmed(answer->err) : answer.error().message));
    }
    if (!answer->succeeded()) {
      return MergeResult{"", {names.begin() + 1, names.end()}};
    }
    return git({"show", "--no-patch", "--no-show-signature", "--format=%ct", target})
        .and_then([&](const std::string& time) {
          command.env = committer_variables(trimmed(time));
          command.words = {"commit-tree", "-p", target, "-p", head, "-m", "Merge " + head + " into " + target,
                           names.front()};
          return run(command, {});
        })
        .map(trimmed)
        .and_then([&](const std::string& commit) {
          return mark_used(commit).map([&] { return MergeResult{commit}; });
        });
  });
}

Result<> BareRepository::clone_into(const std::string& checkout, bool borrow) const {
  std::vector<std::string> words{"clone", "--quiet", "--no-checkout", borrow ? "--shared" : "--no-hardlinks",
                                 "--origin=mirror"};
  // A commit's .gitattributes could choose any filter that the operator has defined.
  for (const std::string& key : null_ended(
           git_in("/", {"config", "-z", "--name-only", "--get-regexp", R"(^filter\.)"}).value_or(""))) {
    words.push_back("--config=" + key + "=");
  }
  words.insert(words.end(), {m_folder, checkout});
  // The lock keeps a fetch from renaming files while they are being copied.
  return lock()
      .and_then([&](const Descriptor&) { return git_in("/", words); })
      .and_then([&](const std::string&) {
        return git_in(checkout, {"remote", "remove", "mirror"});
      })
      .map(drop_output);
}

Result<> BareRepository::switch_to(const std::string& checkout, const std::string& commit) const {
  return git_in(checkout, {"checkout", "--quiet", "--force", "--detach", commit})
      .and_then([&](const std::string&) {
        return git_in(checkout, {"rev-parse", "HEAD"});
      })
      .and_then([&](const std::string& head) {
        return trim(head) == commit ? Result<>{}
                                    : fail(ErrorKind::unavailable, "the checkout is not at " + commit);
      });
}

Result<std::string> BareRepository::commit_file(const std::string& checkout, const std::string& path,
                                                const std::string& message, WallTime time) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
  return git_in(checkout, {"add", "--force", "--", path})
      .and_then([&](const std::string&) { return git_in(checkout, {"write-tree"}); })
      .and_then([&](const std::string& tree) {
        return run({{"commit-tree", "-p", "HEAD", "-m", message, trimmed(tree)},
                    checkout,
                    committer_variables(std::to_string(seconds))},
                   {});
      })
      .map(trimmed);
}

// Git also lists the refs whose names only end in the pattern.
Result<std::string> BareRepository::remote_commit(const std::string& branch) const {
  const std::string ref = "refs/heads/" + branch;
  return ask_remote("/", {"ls-remote", "--end-of-options", m_remote.url, ref}, git_authorization())
      .map([&](const std::string& listing) {
        for (const std::string_view line : lines(listing)) {
          if (const auto words = split(line, '\t'); words.back() == ref) {
            return std::string(words.front());
          }
        }
        return std::string();
      });
}

Result<> BareRepository::push(const std::string& checkout, const std::string& commit,
                              const std::string& branch, const std::string& replaced) const {
  const std::string ref = "refs/heads/" + branch;
  return ask_remote(checkout,
                    {"push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
                     "--force-with-lease=" + ref + ":" + replaced, "--end-of-options", m_remote.url,
                     commit + ":" + ref},
                    git_authorization())
      .map(drop_output);
}

Result<> BareRepository::collect_garbage() const {
  return lock().and_then([&](const Descriptor&) {
    return git({"for-each-ref", "--format=%(refname)"}).and_then([&](const std::string& refs) -> Result<> {
      bool has_garbage = false;
      for (const std::string_view ref : lines(refs)) {
        if (is_garbage_ref(ref)) {
          has_garbage = has_garbage || !ref.starts_with("refs/fetched/");
          if (const auto deleted = git({"update-ref", "-d", std::string(ref)}); !deleted) {
            return fail(deleted.error());
          }
        }
      }
      // Only the holder of the lock writes objects, so none needs a period of grace.
      return has_garbage ? git({"gc", "--quiet", "--force", "--prune=now"}).map(drop_output) : Result<>{};
    });
  });
}

}  // namespace proctor
