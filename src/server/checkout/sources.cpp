#include "server/checkout/sources.hpp"

namespace proctor {

Mirror GitSources::mirror(const Repository& repository) const {
  return {m_config, repository, m_forge.git_authorization(repository.clone_url), m_abort_fd};
}

Result<Revision> GitSources::fetch(const Repository& repository, const PullRequest& pull) {
  return mirror(repository).fetch(pull);
}

Result<> GitSources::fetch_branch(const Repository& repository, const std::string& branch) {
  return mirror(repository).fetch_branch(branch).map([](const std::string&) {});
}

Result<Preparation> GitSources::plan(const Repository& repository, const Revision& revision,
                                     const RunOptions& options) {
  return prepare_plan_only(m_config, repository, mirror(repository), revision, options);
}

Result<CommitDifference> GitSources::compare(const Repository& repository, const PullRequest& pull,
                                             const std::string& commit) {
  const Mirror git = mirror(repository);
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
  const Mirror git = mirror(repository);
  const auto revision = git.fetch(pull);
  const auto files = revision.and_then(
      [&](const Revision& fetched) { return git.changed_files(git.fork_point(fetched), pull.head); });
  return files && *files == std::vector{waive_path_at(git.folder(), revision->target)};
}

}  // namespace proctor
