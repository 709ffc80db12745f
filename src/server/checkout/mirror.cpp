#include "server/checkout/mirror.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "server/checkout/lfs_files.hpp"
#include "server/checkout/tree_links.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr size_t k_most_submodules = 256;

bool overlaps(const std::string& path, const std::optional<std::vector<std::string>>& wanted) {
  const auto as_folder = [](const std::string& name) {
    return (fs::path("/") / name / "").lexically_normal().string();
  };
  return !wanted || std::ranges::any_of(*wanted, [&](const std::string& other) {
    return as_folder(path).starts_with(as_folder(other)) || as_folder(other).starts_with(as_folder(path));
  });
}

Error in_submodule(const std::string& path, const Error& error) {
  return path.empty()
             ? error
             : Error{error.kind, fmt::format("the submodule '{}': {}", abridged(path, 200), error.message)};
}

// With the address set, a step's `git submodule update --init` finds nothing to do.
Result<> clone_submodule(const BareRepository& repository, const Submodule& submodule, const fs::path& parent,
                         bool borrow) {
  const fs::path folder = parent / submodule.path;
  if (std::error_code error; fs::canonical(folder, error) != folder) {
    return fail(ErrorKind::invalid_input, "its path is not a folder of the checkout");
  }
  return repository.clone_into(folder, borrow)
      .and_then([&] { return repository.switch_to(folder, submodule.commit); })
      .and_then([&] {
        return repository.git_in(
            parent, {"config", "--", "submodule." + submodule.name + ".url", repository.remote().shown()});
      })
      .map([](const std::string&) {});
}

}  // namespace

struct Mirror::Part {
  BareRepository repository;
  Submodule submodule;  // of the top repository, only the commit is set
  std::string parent;   // the parent's path from the top
  std::string key;      // stands for the addresses that lead here, as they were declared
  std::vector<LfsFile> lfs_files;

  std::string path(const std::string& inside = "") const {
    const std::string whole = (fs::path(parent) / submodule.path / inside).string();
    return whole.substr(0, whole.find_last_not_of('/') + 1);
  }
};

Mirror::Mirror(const ServerConfig& config, const Repository& repository, const std::string& authorization,
               int abort_fd)
    : m_top(fmt::format("{}/mirrors/{}.git", config.private_folder(), lower(repository.name)),
            {.url = repository.clone_url, .authorization = authorization, .lfs_url = repository.lfs.url},
            abort_fd),
      m_submodules(repository.submodules),
      m_uses_lfs(repository.lfs.enabled),
      m_abort_fd(abort_fd) {}

Result<Revision> Mirror::fetch(const PullRequest& pull) const {
  return m_top.fetch_commit(pull.head, fmt::format("refs/pull/{}/head", pull.number))
      .and_then([&] { return fetch_branch(pull.branch); })
      .map([&](const std::string& target) {
        return Revision{pull.head, pull.branch, target};
      });
}

// What was fetched with the server's rights has a folder of its own, so that it is out of reach once the
// operator no longer allows it.
Result<BareRepository> Mirror::open_submodule(const Part& parent, const std::string& key,
                                              const std::string& url, const std::string& commit,
                                              Fetching fetching) const {
  const auto remote = submodule_remote(m_top.remote(), m_submodules, parent.repository.remote(), url);
  if (!remote) {
    return fail(remote.error());
  }
  const auto copy = [&](bool anonymous) {
    return BareRepository(
        fmt::format("{}/submodules/{}-{}.git", folder(), anonymous ? "public" : "allowed", key), *remote,
        m_abort_fd);
  };
  if (fetching == Fetching::no) {
    // The fetch may have known a newer address of the repository, and so have decided otherwise.
    const bool anonymous = remote->anonymous || !copy(false).keep(commit);
    return copy(anonymous).keep(commit).map([&] { return copy(anonymous); });
  }
  const BareRepository repository = copy(remote->anonymous);
  const auto found = repository.fetch_commit(commit, "refs/*");
  if (found) {
    return repository;
  }
  if (found.error().kind == ErrorKind::not_found) {
    return fail(ErrorKind::invalid_input,
                fmt::format("{} lacks the commit {}; push it there", remote->shown(), commit));
  }
  return fail(found.error().kind,
              found.error().message + (remote->anonymous ? "\nIt was fetched without credentials. " +
                                                               how_to_allow(m_top.remote(), remote->url)
                                                         : ""));
}

Result<std::vector<Mirror::Part>> Mirror::parts_of(const std::string& commit, Fetching fetching,
                                                   const Paths& wanted) const {
  std::vector<Part> parts{{m_top, {.commit = commit}}};
  for (size_t i = 0; i < parts.size() && (m_submodules.enabled || m_uses_lfs); ++i) {
    const Part part = parts[i];  // a copy, because `parts` grows
    const auto links = read_tree_links(part.repository, part.submodule.commit);
    auto lfs_files = links.and_then([&](const TreeLinks& found) {
      return m_uses_lfs && found.uses_lfs ? list_lfs_files(part.repository, part.submodule.commit)
                                          : std::vector<LfsFile>{};
    });
    if (!lfs_files) {
      return fail(in_submodule(part.path(), lfs_files.error()));
    }
    std::erase_if(*lfs_files, [&](const LfsFile& file) { return !overlaps(part.path(file.path), wanted); });
    keep_lfs_objects(part.repository, *lfs_files);
    parts[i].lfs_files = std::move(*lfs_files);
    if (m_submodules.enabled && parts.size() + links->submodules.size() > k_most_submodules + 1) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("the commit has more than {} submodules", k_most_submodules));
    }
    for (const Submodule& submodule : links->submodules) {
      if (!m_submodules.enabled || !overlaps(part.path(submodule.path), wanted)) {
        continue;
      }
      const std::string key = sha256(part.key + submodule.url).substr(0, 32);
      const auto repository = open_submodule(part, key, submodule.url, submodule.commit, fetching);
      if (!repository) {
        return fail(in_submodule(part.path(submodule.path), repository.error()));
      }
      parts.push_back({*repository, submodule, part.path(), key});
    }
  }
  return parts;
}

Result<> Mirror::fetch_linked(const std::string& commit) const {
  return parts_of(commit, Fetching::yes).and_then([](const std::vector<Part>& parts) -> Result<> {
    for (const Part& part : parts) {
      if (const auto fetched = fetch_lfs_files(part.repository, part.submodule.commit, part.lfs_files);
          !fetched) {
        return fail(in_submodule(part.path(), fetched.error()));
      }
    }
    return {};
  });
}

Result<> Mirror::clone_into(const std::string& folder, const Revision& revision, bool borrow) const {
  return m_top.clone_into(folder, borrow)
      .and_then([&] {
        return m_top.git_in(folder, {"update-ref", "refs/remotes/" + revision.base(),
                                     revision.target.empty() ? revision.commit : revision.target});
      })
      .map([](const std::string&) {});
}

Result<std::vector<std::string>> Mirror::fill(const std::string& folder, const std::string& commit,
                                              bool borrow, const Paths& wanted) const {
  const auto parts = parts_of(commit, Fetching::no, wanted);
  if (!parts) {
    return fail(parts.error());
  }
  std::error_code ignored;
  const fs::path top = fs::canonical(folder, ignored);
  std::vector<std::string> filled;
  for (const Part& part : *parts) {
    const bool is_top = part.submodule.path.empty();
    const std::string checkout = top / part.path();
    const auto done =
        (is_top ? Result<>{} : clone_submodule(part.repository, part.submodule, top / part.parent, borrow))
            .and_then([&] { return place_lfs_files(part.repository, part.lfs_files, checkout); })
            .and_then([&](const std::vector<std::string>& placed) {
              filled = is_top ? placed : filled;
              return wanted ? Result<>{} : hide_lfs_files_from_git(part.repository, placed, checkout);
            });
    if (!done) {
      return fail(in_submodule(part.path(), done.error()));
    }
    if (!is_top) {
      filled.push_back(part.path());
    }
  }
  return filled;
}

Result<> Mirror::add_linked(const std::string& folder, const std::string& commit, bool borrow) const {
  return fill(folder, commit, borrow, {}).map([](const std::vector<std::string>&) {});
}

Result<std::vector<std::string>> Mirror::add_linked_at(const std::string& folder, const std::string& commit,
                                                       const std::vector<std::string>& paths) const {
  return fill(folder, commit, true, paths);
}

Result<std::vector<std::string>> Mirror::changed_files(const std::string& from, const std::string& to) const {
  return m_top.git({"diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", from, to, "--"})
      .map(null_ended);
}

Result<size_t> Mirror::commits_between(const std::string& from, const std::string& to) const {
  return m_top.git({"rev-list", "--count", from + ".." + to, "--"}).map([](const std::string& count) {
    return static_cast<size_t>(parse_integer(trim(count)).value_or(0));
  });
}

std::string Mirror::fork_point(const std::string& one, const std::string& other) const {
  return std::string(trim(m_top.git({"merge-base", one, other}).value_or("")));
}

Result<std::string> Mirror::tree_of(const std::string& commit) const {
  return m_top.git({"rev-parse", "--verify", commit + "^{tree}"}).map([](const std::string& id) {
    return std::string(trim(id));
  });
}

Result<> Mirror::collect_garbage(const std::vector<Revision>& needed) const {
  std::error_code error;
  if (!fs::exists(folder(), error)) {
    return {};
  }
  for (const Revision& revision : needed) {
    for (const std::string& commit : {revision.tested(), revision.target}) {
      // What the mirror lacks cannot be kept. After any other failure, it is not safe to go on.
      if (const auto kept = commit.empty() ? Result<>{} : m_top.keep(commit); kept && !commit.empty()) {
        (void)parts_of(commit, Fetching::no);
      } else if (!kept && m_top.git({"cat-file", "-e", commit})) {
        return kept;
      }
    }
  }
  std::vector<BareRepository> repositories{m_top};
  for (fs::directory_iterator it(folder() + "/submodules", error), end; it != end; it.increment(error)) {
    repositories.emplace_back(it->path().string(), Remote{}, m_abort_fd);
  }
  for (const BareRepository& repository : repositories) {
    if (auto collected = repository.collect_garbage(); !collected) {
      return collected;
    }
    remove_unused_lfs_objects(repository);
  }
  return {};
}

}  // namespace proctor
