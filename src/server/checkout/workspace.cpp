#include "server/checkout/workspace.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "process/secret_variables.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> k_usual_variables{"PATH",
                                                 "HOME",
                                                 "USER",
                                                 "LOGNAME",
                                                 "LANG",
                                                 "LC_*",
                                                 "TZ",
                                                 "TMPDIR",
                                                 "CUDA_VISIBLE_DEVICES",
                                                 "SLURM_CONF",
                                                 "SLURM_CONF_SERVER",
                                                 "SLURM_CLUSTERS",
                                                 "SLURM_SACK_SOCKET",
                                                 "SLURM_MPI_TYPE",
                                                 "SLURM_HINT",
                                                 "PROCTOR_GPU_LOCKS"};

// With these, a run reaches its clusters in the server's name.
const std::vector<std::string> k_cluster_credentials{"SLURM_JWT", "SSH_AUTH_SOCK", "KUBECONFIG",
                                                     "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"};

struct Account {
  uid_t user;
  gid_t group;
};

Result<Account> find_account(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  ::getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr || entry.pw_uid == 0 || entry.pw_uid == ::getuid()) {
    return fail(ErrorKind::invalid_input,
                fmt::format("tests.user: '{}' {}", name,
                            found == nullptr ? "is no user of this machine; create it with useradd"
                                             : "has the server's own rights; name an account that has none"));
  }
  return Account{entry.pw_uid, entry.pw_gid};
}

std::string home_in(const std::string& folder) {
  return test_folder_in(folder) + "/home";
}

std::string temporary_folder_in(const std::string& folder) {
  return test_folder_in(folder) + "/tmp";
}

}  // namespace

std::string checkout_in(const std::string& folder) {
  return test_folder_in(folder) + "/checkout";
}

std::string test_folder_in(const std::string& folder) {
  return folder + "/tests";
}

Environment own_folder_variables(const TestConfinement& tests, const std::string& folder) {
  Environment variables{{"HOME", home_in(folder)}};
  // The operator may prefer a node's own disk. A pattern such as "*" does not show that intent.
  if (std::ranges::find(tests.env, "TMPDIR") == tests.env.end()) {
    variables["TMPDIR"] = temporary_folder_in(folder);
  }
  return variables;
}

Result<> make_workspace(const std::string& folder) {
  try {
    fs::create_directories(fs::path(folder).parent_path());
    if (::mkdir(folder.c_str(), 0700) != 0) {
      const ErrorKind kind = errno == EEXIST ? ErrorKind::conflict : ErrorKind::system;
      return fail(kind, fmt::format("cannot make '{}': {}", folder, system_error_text()));
    }
    fs::create_directories(home_in(folder));
    fs::create_directories(temporary_folder_in(folder));
    return {};
  } catch (const fs::filesystem_error& error) {
    return fail(ErrorKind::system, fmt::format("cannot make '{}': {}", folder, error.code().message()));
  }
}

Result<> remove_workspace(const std::string& folder) {
  std::error_code error;
  if (fs::remove_all(folder, error); !error) {
    return {};
  }
  for (fs::recursive_directory_iterator it(folder, error), end; it != end; it.increment(error)) {
    if (std::error_code ignored; fs::is_directory(it->symlink_status(ignored))) {
      fs::permissions(it->path(), fs::perms::owner_all, fs::perm_options::add | fs::perm_options::nofollow,
                      ignored);
    }
  }
  fs::remove_all(folder, error);
  return error ? fail(ErrorKind::system, fmt::format("cannot remove '{}': {}", folder, error.message()))
               : Result<>{};
}

std::string planning_folder(const ServerConfig& config) {
  return config.private_folder() + "/reading/" + random_token();
}

void remove_planning_folders(const ServerConfig& config) {
  const fs::path example = planning_folder(config);
  std::error_code error;
  for (fs::directory_iterator it(example.parent_path(), error), end; it != end; it.increment(error)) {
    const std::string name = it->path().filename().string();
    if (std::error_code ignored; name.size() == example.filename().string().size() &&
                                 name.find_first_not_of("0123456789abcdef") == std::string::npos &&
                                 fs::is_directory(home_in(it->path().string()), ignored)) {
      (void)remove_workspace(it->path().string());
    }
  }
}

std::string test_user(const TestConfinement& tests, int slot) {
  return tests.users.empty() ? "" : tests.users[static_cast<size_t>(slot) % tests.users.size()];
}

Result<std::vector<std::string>> sandbox_command(const TestConfinement& tests, int slot,
                                                 const std::string& folder) {
  std::vector<std::string> words;
  if (const std::string user = test_user(tests, slot); !user.empty()) {
    const auto account = find_account(user);
    if (!account) {
      return fail(account.error());
    }
    // HOME is set here too, because a wrapper that runs as this user cannot use the server's.
    words = {"setpriv",
             fmt::format("--reuid={}", account->user),
             fmt::format("--regid={}", account->group),
             "--init-groups",
             "--inh-caps=-all",
             "--ambient-caps=-all",
             "--no-new-privs",
             "env",
             "HOME=" + home_in(folder),
             "USER=" + user,
             "LOGNAME=" + user};
  }
  for (const std::string& word : tests.wrapper) {
    words.push_back(replace_all(word, "{workspace}", test_folder_in(folder)));
  }
  return words;
}

Result<> give_to_user(const std::string& folder, const std::string& user) {
  return find_account(user).and_then([&](Account account) -> Result<> {
    std::error_code error;
    const auto give = [&](const fs::path& path) {
      if (::lchown(path.c_str(), account.user, account.group) != 0) {
        error.assign(errno, std::generic_category());
      }
    };
    // The folder is closed first, so that the user cannot replace a folder by a link while the owners change.
    fs::permissions(folder, fs::perms::owner_all, error);
    for (fs::recursive_directory_iterator it(checkout_in(folder), error), end; !error && it != end;) {
      give(it->path());
      if (!error) {
        it.increment(error);
      }
    }
    give(checkout_in(folder));
    give(home_in(folder));
    give(temporary_folder_in(folder));
    // Then it is opened to the user's group only, which keeps out the users of other runs.
    if (error || ::chown(folder.c_str(), static_cast<uid_t>(-1), account.group) != 0 ||
        ::chmod(folder.c_str(), 0750) != 0) {
      return fail(ErrorKind::system, fmt::format("cannot give '{}' to the user {}: {}", folder, user,
                                                 error ? error.message() : system_error_text()));
    }
    return {};
  });
}

std::vector<std::string> withheld_variables(const TestConfinement& tests) {
  std::vector<std::string> names;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name = split(*variable, '=').front();
    if (!any_wildcard_matches(k_usual_variables, name) && !any_wildcard_matches(tests.env, name)) {
      names.emplace_back(name);
    }
  }
  return names;
}

Environment cluster_credentials(const ServerConfig& config) {
  Environment credentials;
  for (const std::string& name : k_cluster_credentials) {
    if (const auto value = environment_value(name.c_str()); value && config.executor->info().remote) {
      credentials[name] = *value;
    }
  }
  return credentials;
}

void protect_cluster_credentials(const ServerConfig& config) {
  std::vector<std::string> names;
  for (const auto& [name, value] : cluster_credentials(config)) {
    names.push_back(name);
  }
  if (!names.empty()) {
    add_own_secrets(names);
    ::prctl(PR_SET_DUMPABLE, 0);
  }
}

}  // namespace proctor
