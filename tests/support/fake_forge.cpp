#include "support/fake_forge.hpp"

#include <utility>

#include "server/state/inbox_event.hpp"

namespace proctor::testing {

ForgeResult<> FakeForge::request(const std::string& name) {
  log.push_back(name);
  if (errors.contains(name)) {
    ++m_failed;
    return tl::unexpected(errors.at(name));
  }
  return {};
}

bool FakeForge::is_signed(const ForgeDelivery& delivery, const std::string& secret) const {
  return delivery.header("secret") == secret;
}

Result<std::vector<ForgeEvent>> FakeForge::parse_delivery(const ForgeDelivery& delivery) const {
  const auto event = decode_forge_event(delivery.body);
  if (!event) {
    return fail(ErrorKind::invalid_input, "the body is no event");
  }
  return std::vector{*event};
}

ForgeResult<GitAccess> FakeForge::git_access(const std::string& /*repository*/, const std::string& url) {
  return request("git_access").map([&] { return GitAccess{url}; });
}

void FakeForge::pin(const std::string& repository, const RepositoryIdentity& identity) {
  pins[repository] = identity;
}

ForgeResult<RepositoryIdentity> FakeForge::locate(const std::string& repository) {
  return request("locate").map([&] {
    return pins.contains(repository)
               ? pins.at(repository)
               : RepositoryIdentity{ids.contains(repository) ? ids.at(repository) : 1, repository};
  });
}

ForgeResult<WritesTried> FakeForge::try_writing(const std::string& /*repository*/) {
  return request("try_writing").map([] { return WritesTried::statuses_and_comments; });
}

ForgeResult<std::string> FakeForge::login() {
  return request("login").map([] { return std::string("bot"); });
}

ForgeResult<bool> FakeForge::can_write(const std::string& /*repository*/, const std::string& user) {
  return request("can_write").map([&] { return writers.contains(user); });
}

ForgeResult<std::vector<std::string>> FakeForge::list_writers(const std::string& /*repository*/) {
  return request("list_writers").map([&] { return std::vector(writers.begin(), writers.end()); });
}

ForgeResult<std::vector<MergeGroupChanged>> FakeForge::merge_groups(const std::string& /*repository*/) {
  std::vector<MergeGroupChanged> listed = merge_queue;
  for (MergeGroupChanged& group : listed) {
    group.listed = true;
  }
  return request("merge_groups").map([&] { return listed; });
}

ForgeResult<std::vector<std::string>> FakeForge::status_contexts(const std::string& /*repository*/,
                                                                 const std::string& commit) {
  std::vector<std::string> contexts;
  for (const CommitStatus& status : statuses) {
    if (status.commit == commit) {
      contexts.push_back(status.context);
    }
  }
  return request("status_contexts").map([&] { return contexts; });
}

ForgeResult<PullRequest> FakeForge::pull(const Thread& thread) {
  return request("pull").and_then([&]() -> ForgeResult<PullRequest> {
    if (!pulls.contains(thread.pull)) {
      return tl::unexpected(ForgeError{"no such pull request", 404});
    }
    return pulls.at(thread.pull);
  });
}

ForgeResult<std::optional<PullRequest>> FakeForge::merged_pull(const std::string& /*repository*/,
                                                               const std::string& /*branch*/,
                                                               const std::vector<std::string>& commits) {
  return request("merged_pull").map([&] {
    const auto found = merged_commits.find(commits.front());
    return found == merged_commits.end() ? std::nullopt : std::optional(pulls.at(found->second));
  });
}

ForgeResult<std::vector<PullRequest>> FakeForge::open_pulls(const std::string& /*repository*/) {
  std::vector<PullRequest> open;
  for (const auto& [number, known] : pulls) {
    if (known.open) {
      open.push_back(known);
    }
  }
  return request("open_pulls").map([&] { return open; });
}

ForgeResult<BranchPushed> FakeForge::default_branch(const std::string& repository) {
  return request("default_branch").map([&] { return BranchPushed{{repository}, "main", tip}; });
}

ForgeResult<std::vector<ForgeComment>> FakeForge::comments(const Thread& thread) {
  std::vector<ForgeComment> found;
  for (const auto& [id, comment] : all_comments) {
    if (comment.pull == thread.pull) {
      found.push_back(comment);
    }
  }
  return request("comments").map([&] { return found; });
}

ForgeResult<std::vector<ForgeComment>> FakeForge::comments_since(const std::string& /*repository*/,
                                                                 WallTime since) {
  std::vector<ForgeComment> found;
  for (const auto& [id, comment] : all_comments) {
    if (comment.written >= since) {
      found.push_back(comment);
    }
  }
  return request("comments_since").map([&] { return found; });
}

ForgeResult<std::int64_t> FakeForge::post_comment(const Thread& thread, const std::string& text) {
  return request("post_comment").and_then([&]() -> ForgeResult<std::int64_t> {
    const std::int64_t id = add_comment(thread.pull, "bot", text).id;
    if (std::exchange(lose_next_response, false)) {
      return tl::unexpected(ForgeError{"no response", 0, true});
    }
    return id;
  });
}

ForgeResult<> FakeForge::edit_comment(const std::string& /*repository*/, std::int64_t id,
                                      const std::string& text) {
  return request("edit_comment").and_then([&]() -> ForgeResult<> {
    if (!all_comments.contains(id)) {
      return tl::unexpected(ForgeError{"no such comment", 404});
    }
    all_comments.at(id).body = text;
    all_comments.at(id).edited = true;
    return {};
  });
}

ForgeResult<> FakeForge::set_status(const CommitStatus& status) {
  return request("set_status").map([&] { statuses.push_back(status); });
}

ForgeResult<bool> FakeForge::is_protected(const std::string& /*repository*/, const std::string& branch) {
  return request("is_protected").map([&] { return protected_branches.contains(branch); });
}

ForgeResult<PullRequest> FakeForge::open_pull(const std::string& /*repository*/,
                                              const PullProposal& proposal) {
  return request("open_pull").and_then([&]() -> ForgeResult<PullRequest> {
    for (const auto& [number, known] : pulls) {
      if (known.open && known.source_branch == proposal.source_branch) {
        return tl::unexpected(ForgeError{"a pull request already exists", 422});
      }
    }
    const int number = pulls.empty() ? 1 : pulls.rbegin()->first + 1;
    pulls[number] = {.number = number,
                     .open = true,
                     .branch = proposal.target_branch,
                     .from_fork = false,
                     .author = "bot",
                     .title = proposal.title,
                     .description = proposal.description,
                     .source_branch = proposal.source_branch};
    if (std::exchange(lose_next_response, false)) {
      return tl::unexpected(ForgeError{"no response", 0, true});
    }
    return pulls[number];
  });
}

ForgeResult<> FakeForge::edit_pull(const Thread& thread, const std::string& title,
                                   const std::string& description) {
  return request("edit_pull").map([&] {
    pulls.at(thread.pull).title = title;
    pulls.at(thread.pull).description = description;
  });
}

ForgeResult<> FakeForge::close_pull(const Thread& thread) {
  return request("close_pull").map([&] { pulls.at(thread.pull).open = false; });
}

ForgeComment FakeForge::add_comment(int pull, const std::string& user, const std::string& body) {
  const std::int64_t id = ++m_last_id;
  return all_comments[id] = {
             .id = id, .pull = pull, .user = user, .body = body, .written = m_clock.wall_time()};
}

std::optional<CommitStatus> FakeForge::status_of(const std::string& commit) const {
  std::optional<CommitStatus> newest;
  for (const CommitStatus& status : statuses) {
    if (status.commit == commit && status.context == k_status_context) {
      newest = status;
    }
  }
  return newest;
}

}  // namespace proctor::testing
