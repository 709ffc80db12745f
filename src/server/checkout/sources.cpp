#include "server/checkout/sources.hpp"

namespace proctor {
namespace {

Result<Revision> complete_revision(const Mirror& mirror, Revision revision) {
  return mirror.fetch_linked(revision)
      .and_then([&] { return mirror.tree_of(revision.tested()); })
      .map([&](const std::string& tree) {
        revision.tree = tree;
        return revision;
      });
}

}  // namespace

Result<Mirror> GitSources::mirror(const Repository& repository) const {
  const auto access = m_forge.git_access(repository.name, repository.clone_url);
  if (!access) {
    return fail(ErrorKind::unavailable, access.error().message);
  }
  Repository located = repository;
  located.clone_url = access->url;
  return Mirror(m_config, located, access->authorization, m_abort_fd);
}

Result<FetchedPull> GitSources::fetch(const Repository& repository, const PullRequest& pull,
                                      const std::string& base) {
  const auto reached = mirror(repository);
  if (!reached) {
    return fail(reached.error());
  }
  const Mirror& git = *reached;
  return git.fetch(pull).and_then([&](Revision&& revision) -> Result<FetchedPull> {
    if (repository.test == TestedCommit::merge) {
      // A force push may have taken `base` off the branch.
      revision.target =
          !base.empty() && git.fork_point(base, revision.target) == base ? base : revision.target;
      const auto merged = git.top().merge(revision.target, revision.commit);
      if (!merged || merged->commit.empty()) {
        return merged.map([&](const MergeResult& result) { return FetchedPull{revision, result.conflicts}; });
      }
      revision.merge = merged->commit;
    }
    return complete_revision(git, revision).map([](const Revision& complete) {
      return FetchedPull{complete};
    });
  });
}

Result<Revision> GitSources::fetch_push(const Repository& repository, const BranchPushed& push) {
  const auto reached = mirror(repository);
  if (!reached) {
    return fail(reached.error());
  }
  const Mirror& git = *reached;
  return git.fetch_branch(push.branch)
      .and_then([&](const std::string&) {
        return git.top().fetch_commit(push.commit, "refs/heads/" + push.branch);
      })
      .and_then([&] {
        return complete_revision(git, {push.commit, push.branch});
      });
}

// The group's own parent may be another group. That has not been merged yet, so it must not set the rules.
Result<Revision> GitSources::fetch_group(const Repository& repository, const std::string& commit,
                                         const std::string& ref, const std::string& branch) {
  const auto reached = mirror(repository);
  if (!reached) {
    return fail(reached.error());
  }
  const Mirror& git = *reached;
  return git.top()
      .fetch_commit(commit, ref)
      .and_then([&] { return git.fetch_branch(branch); })
      .and_then([&](const std::string& tip) -> Result<Revision> {
        const std::string base = git.fork_point(tip, commit);
        return base.empty() ? fail(ErrorKind::invalid_input, "the group shares no history with its target")
                            : complete_revision(git, {commit, branch, base, commit});
      });
}

Result<BranchTips> GitSources::branch_tips(const Repository& repository) {
  return mirror(repository).and_then([](const Mirror& git) { return git.top().branch_tips(); });
}

Result<Preparation> GitSources::plan(const Repository& repository, const Revision& revision,
                                     const RunOptions& options, const GateQuery& query) {
  return prepare_plan_only(m_config, repository, Mirror(m_config, repository, "", m_abort_fd), revision,
                           options, query);
}

Result<CommitDifference> GitSources::compare(const Repository& repository, const PullRequest& pull,
                                             const std::string& commit) {
  const auto reached = mirror(repository);
  if (!reached) {
    return fail(reached.error());
  }
  const Mirror& git = *reached;
  const auto files =
      git.fetch(pull).and_then([&](const Revision&) { return git.changed_files(commit, pull.head); });
  const auto added = git.commits_between(commit, pull.head);
  const auto dropped = git.commits_between(pull.head, commit);
  if (!files || !added || !dropped) {
    return fail(!files ? files.error() : !added ? added.error() : dropped.error());
  }
  return CommitDifference{*added, *dropped, *files};
}

bool GitSources::edits_only_waivers(const Repository& repository, const PullRequest& pull) {
  const auto reached = mirror(repository);
  if (!reached) {
    return false;
  }
  const Mirror& git = *reached;
  const auto revision = git.fetch(pull);
  const auto files = revision.and_then([&](const Revision& fetched) {
    return git.changed_files(git.fork_point(fetched.target, fetched.commit), pull.head);
  });
  return files && *files == std::vector{waive_path_at(git.folder(), revision->target)};
}

}  // namespace proctor
