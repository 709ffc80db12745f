#include "server/checkout/mirror.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "server/checkout/lfs_files.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr size_t k_most_submodules = 256;

bool is_wanted(const std::string& path, const std::optional<std::vector<std::string>>& wanted) {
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

// Git has no exit code for this. A host that hides its private repositories answers 404.
bool is_denial(const Error& error) {
  return std::ranges::any_of(
      std::array{"terminal prompts disabled", "Authentication failed", "returned error: 403", "' not found"},
      [&](const char* words) { return contains(error.message, words); });
}

// This file exists if the last fetch that failed was denied. It tells a checkout why a commit is missing.
std::string denial_file(const BareRepository& repository) {
  return repository.folder() + "/access-denied";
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
  std::string key_of(const Submodule& child) const { return sha256(key + child.url).substr(0, 32); }
};

// A submodule that could not be had.
struct Mirror::Gap {
  std::string path;
  std::string key;
  std::string commit;
  Error error;
  bool lacks_rights = false;
};

struct Mirror::Parts {
  std::vector<Part> found;
  std::vector<Gap> gaps;

  // Fails with the first gap that may not stay empty.
  Result<> check_gaps(const auto& may_stay) const {
    const auto gap = std::ranges::find_if_not(gaps, may_stay);
    return gap == gaps.end() ? Result<>{} : fail(gap->error);
  }

  Result<> fetch_lfs() const {
    for (const Part& part : found) {
      if (const auto fetched = fetch_lfs_files(part.repository, part.submodule.commit, part.lfs_files);
          !fetched) {
        return fail(in_submodule(part.path(), fetched.error()));
      }
    }
    return {};
  }
};

bool EmptySubmodule::overlaps(const std::vector<std::string>& paths) const {
  return is_wanted(path, paths);
}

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
tl::expected<BareRepository, Mirror::Gap> Mirror::open_submodule(const Part& parent,
                                                                 const Submodule& submodule,
                                                                 Fetching fetching,
                                                                 const MergedKeys& merged) const {
  const std::string key = parent.key_of(submodule);
  const std::string& commit = submodule.commit;
  const auto gap = [&](const Error& error, bool lacks_rights) {
    const std::string path = parent.path(submodule.path);
    return tl::unexpected(Gap{path, key, commit, in_submodule(path, error), lacks_rights});
  };
  const auto remote =
      submodule_remote(m_top.remote(), m_submodules, parent.repository.remote(), submodule.url);
  if (!remote) {
    return gap(remote.error(), true);
  }
  const auto copy = [&](bool anonymous) {
    return BareRepository(
        fmt::format("{}/submodules/{}-{}.git", folder(), anonymous ? "public" : "allowed", key), *remote,
        m_abort_fd);
  };
  const auto refuse = [&](std::string_view why, bool lacks_rights) {
    return gap({ErrorKind::invalid_input, fmt::format("'{}' {}. {}", abridged(remote->shown(), 200), why,
                                                      how_to_allow(m_top.remote(), remote->url))},
               lacks_rights);
  };
  constexpr std::string_view k_denied = "is private, or does not exist";
  std::error_code ignored;
  if (fetching == Fetching::no) {
    // The fetch may have known a newer address of the repository, and so have decided otherwise.
    const BareRepository repository = copy(remote->anonymous || !copy(false).keep(commit));
    if (const auto kept = repository.keep(commit); !kept) {
      return fs::exists(denial_file(repository), ignored) ? refuse(k_denied, true) : gap(kept.error(), false);
    }
    return repository;
  }
  // The server may reach hosts that the author of a pull request must not read.
  if (remote->anonymous && merged && !merged->contains(key) &&
      !is_on_same_forge(m_top.remote(), remote->url)) {
    return refuse("is not on this forge, and the target branch does not use it", false);
  }
  const BareRepository repository = copy(remote->anonymous);
  const auto found = repository.fetch_commit(commit, "refs/*");
  if (found) {
    return repository;
  }
  if (remote->anonymous && is_denial(found.error())) {
    const auto noted = write_file_atomically(denial_file(repository), "");
    return noted ? refuse(k_denied, true) : gap(noted.error(), false);
  }
  fs::remove(denial_file(repository), ignored);
  return gap(found.error().kind == ErrorKind::not_found
                 ? Error{ErrorKind::invalid_input,
                         fmt::format("{} lacks the commit {}; push it there", remote->shown(), commit)}
                 : found.error(),
             false);
}

Result<Mirror::Parts> Mirror::parts_of(const std::string& commit, Fetching fetching, const Paths& wanted,
                                       const MergedKeys& merged) const {
  Parts parts;
  parts.found.push_back({m_top, {.commit = commit}});
  size_t submodules = 0;
  for (size_t i = 0; i < parts.found.size() && (m_submodules.enabled || m_uses_lfs); ++i) {
    const Part part = parts.found[i];  // a copy, because the list grows
    const auto links = read_tree_links(part.repository, part.submodule.commit);
    auto lfs_files = links.and_then([&](const TreeLinks& found) {
      return m_uses_lfs && found.uses_lfs ? list_lfs_files(part.repository, part.submodule.commit)
                                          : std::vector<LfsFile>{};
    });
    if (!lfs_files) {
      return fail(in_submodule(part.path(), lfs_files.error()));
    }
    std::erase_if(*lfs_files, [&](const LfsFile& file) { return !is_wanted(part.path(file.path), wanted); });
    keep_lfs_objects(part.repository, *lfs_files);
    parts.found[i].lfs_files = std::move(*lfs_files);
    submodules += links->submodules.size();
    if (m_submodules.enabled && submodules > k_most_submodules) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("the commit has more than {} submodules", k_most_submodules));
    }
    for (const Submodule& submodule : links->submodules) {
      if (!m_submodules.enabled || !is_wanted(part.path(submodule.path), wanted)) {
        continue;
      }
      if (const auto repository = open_submodule(part, submodule, fetching, merged)) {
        parts.found.push_back({*repository, submodule, part.path(), part.key_of(submodule)});
      } else {
        parts.gaps.push_back(repository.error());
      }
    }
  }
  return parts;
}

Result<> Mirror::fetch_linked(const Revision& revision) const {
  const bool is_merged = revision.target.empty();
  MergedKeys merged_keys;
  std::vector<Gap> merged_gaps;
  if (!is_merged) {
    merged_keys.emplace();
    // A head that is tested alone has the submodules of its fork point.
    for (const std::string& commit :
         std::set{revision.target, fork_point(revision.target, revision.tested())}) {
      // Errors do not count here, because a pull request must be able to fix the target's links.
      const Parts parts = commit.empty() ? Parts{} : parts_of(commit, Fetching::yes).value_or(Parts{});
      if (commit == revision.target) {
        (void)parts.fetch_lfs();
      }
      for (const Part& part : parts.found) {
        merged_keys->insert(part.key);
      }
      for (const Gap& gap : parts.gaps) {
        merged_keys->insert(gap.key);
        merged_gaps.push_back(gap);
      }
    }
  }
  // Nothing would test a change to a submodule that stays empty.
  const auto may_stay = [&](const Gap& gap) {
    return gap.lacks_rights && (is_merged || std::ranges::any_of(merged_gaps, [&](const Gap& known) {
                                  return known.lacks_rights && known.path == gap.path &&
                                         known.key == gap.key && known.commit == gap.commit;
                                }));
  };
  return parts_of(revision.tested(), Fetching::yes, {}, merged_keys).and_then([&](const Parts& parts) {
    return parts.check_gaps(may_stay).and_then([&] { return parts.fetch_lfs(); });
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

Result<std::vector<std::string>> Mirror::fill(const std::string& folder, const Parts& parts, bool borrow,
                                              bool is_whole) {
  // What is read only in part is needed, so none of it may be missing.
  if (const auto checked = parts.check_gaps([&](const Gap& gap) { return is_whole && gap.lacks_rights; });
      !checked) {
    return fail(checked.error());
  }
  std::error_code ignored;
  const fs::path top = fs::canonical(folder, ignored);
  std::vector<std::string> filled;
  for (const Part& part : parts.found) {
    const bool is_top = part.submodule.path.empty();
    const std::string checkout = top / part.path();
    const auto done =
        (is_top ? Result<>{} : clone_submodule(part.repository, part.submodule, top / part.parent, borrow))
            .and_then([&] { return place_lfs_files(part.repository, part.lfs_files, checkout); })
            .and_then([&](const std::vector<std::string>& placed) {
              filled = is_top ? placed : filled;
              return is_whole ? hide_lfs_files_from_git(part.repository, placed, checkout) : Result<>{};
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

Result<std::vector<EmptySubmodule>> Mirror::add_linked(const std::string& folder, const std::string& commit,
                                                       bool borrow) const {
  return parts_of(commit, Fetching::no).and_then([&](const Parts& parts) {
    return fill(folder, parts, borrow, true).map([&](const std::vector<std::string>&) {
      std::vector<EmptySubmodule> empty;
      std::ranges::transform(parts.gaps, std::back_inserter(empty), [](const Gap& gap) {
        return EmptySubmodule{gap.path, gap.error.message};
      });
      return empty;
    });
  });
}

Result<std::vector<std::string>> Mirror::add_linked_at(const std::string& folder, const std::string& commit,
                                                       const std::vector<std::string>& paths) const {
  return parts_of(commit, Fetching::no, paths).and_then([&](const Parts& parts) {
    return fill(folder, parts, true, false);
  });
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
      if (auto kept = commit.empty() ? Result<>{} : m_top.keep(commit); kept && !commit.empty()) {
        (void)parts_of(commit, Fetching::no);
      } else if (!kept && m_top.git({"cat-file", "-e", commit})) {
        return kept;
      }
    }
  }
  std::vector<BareRepository> repositories{m_top};
  for (fs::directory_iterator it(folder() + "/submodules", error), end; it != end; it.increment(error)) {
    repositories.emplace_back(it->path().string(), GitRemote{}, m_abort_fd);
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
