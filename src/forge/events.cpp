#include "forge/events.hpp"

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "forge/comment_text.hpp"

namespace proctor {

const Thread& thread_of(const ForgeEvent& event) {
  return std::visit([](const auto& happened) -> const Thread& { return happened.thread; }, event);
}

std::optional<std::string> identity_of(const ForgeEvent& event) {
  using Identity = std::optional<std::string>;
  const std::string repository = lower(thread_of(event).repository);
  return std::visit(
      Overloaded{
          [&](const CommandSeen& command) -> Identity { return "comment:" + repository + ":" + command.id; },
          [&](const BranchPushed& push) -> Identity {
            return push.is_default ? Identity("push:" + repository + ":" + push.commit) : std::nullopt;
          },
          [](const MergeGroupChanged&) -> Identity { return std::nullopt; },
          [](const PullChanged&) -> Identity { return std::nullopt; }},
      event);
}

std::vector<ForgeEvent> commands_in(const std::string& repository, const ForgeComment& comment,
                                    const std::string& head) {
  constexpr size_t k_most_commands = 5;
  const auto found = command_lines(comment.pull > 0 ? comment.body : "");
  const bool too_many = found.size() > k_most_commands;
  std::vector<ForgeEvent> events;
  for (size_t i = 0; i < (too_many ? 1 : found.size()); ++i) {
    events.emplace_back(CommandSeen{
        {repository, comment.pull},
        fmt::format("{}.{}", comment.review.empty() ? std::to_string(comment.id) : "review-" + comment.review,
                    i),
        comment.user,
        found[i],
        comment.written,
        head,
        too_many,
        comment.edited,
        comment.id});
  }
  return events;
}

bool is_commit_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace proctor
