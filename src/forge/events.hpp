#pragma once

// The values that a forge reports, through its webhook or its API. All times in them are the forge's.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.hpp"

namespace proctor {

// A pull request of a repository. The number 0 stands for the repository's branches.
struct Thread {
  std::string repository;
  int pull = 0;

  bool operator==(const Thread&) const = default;
  // "acme/engine#12"
  std::string name() const { return repository + "#" + std::to_string(pull); }
};

struct ForgeComment {
  std::int64_t id = 0;
  int pull = 0;  // 0 on a plain issue
  std::string user;
  std::string body;
  WallTime written;
  bool edited = false;
  std::string review;  // identifies a review, which has no `id`; empty for a comment
};

struct PullRequest {
  int number = 0;
  bool open = false;
  std::string head;
  std::string branch;  // the target branch
  bool from_fork = true;
  std::string author;
  std::string title;
  std::string description;
  std::optional<WallTime> updated;
  std::optional<WallTime> merged;
  bool draft = false;
  std::string source_branch;
  std::string url;  // of its page
};

// A line of a comment that starts with /bot.
struct CommandSeen {
  static constexpr const char* k_name = "command";
  Thread thread;
  std::string id;  // the comment's id and the command's position in the comment
  std::string user;
  std::string line;
  WallTime written;
  std::string head;  // a review's commit, or the head just after a comment, if the forge reports it
  bool too_many = false;
  bool edited = false;
  std::int64_t comment = 0;  // the comment's id, which grows with time; 0 for a review
  bool automatic = false;    // nobody typed it; it stands for the push of `head` by `user`
};

struct PullChanged {
  static constexpr const char* k_name = "pull";
  Thread thread;
  std::string head;
  WallTime updated;
  std::string pusher;  // who has pushed `head` or opened the pull request; empty after any other change
};

struct BranchPushed {
  static constexpr const char* k_name = "push";
  Thread thread;
  std::string branch;
  std::string commit;
  std::string user;
  bool is_default = true;

  bool is_deletion() const { return commit.empty(); }
};

// GitHub's merge queue has made a commit that holds some pull requests, or has no more use for it.
struct MergeGroupChanged {
  static constexpr const char* k_name = "merge_group";
  Thread thread;
  bool destroyed = false;
  std::string commit;
  std::string ref;     // the whole name of the queue's branch that has the commit
  std::string parent;  // a commit of the target, or that of the group ahead
  std::string branch;  // the target branch
  int pull = 0;        // the group's last pull request; 0 if it is not known
  std::string user;
  bool listed = false;  // no event has told of it, and all of this comes from the name of its branch
};

using ForgeEvent = std::variant<CommandSeen, PullChanged, BranchPushed, MergeGroupChanged>;

const Thread& thread_of(const ForgeEvent& event);
// Returns a key that is the same for every delivery of one command, or of one push to the default branch.
// Other events have no key, because handling them twice does no harm.
std::optional<std::string> identity_of(const ForgeEvent& event);

// One event for each command in the comment. A comment with too many gives one event, marked `too_many`.
std::vector<ForgeEvent> commands_in(const std::string& repository, const ForgeComment& comment,
                                    const std::string& head = "");

// True for a full commit id. Such a text is safe as an argument of git and in a URL.
bool is_commit_id(std::string_view text);

}  // namespace proctor
