#include "server/commands/replies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/markdown_text.hpp"

namespace proctor {

std::string quoting_command(const std::string& line, const std::string& user, const std::string& markdown) {
  return fmt::format("> {} by {}\n\n{}", inline_code(line), inline_code(user), markdown);
}

std::vector<std::string> keys_of_replies_to_anyone(const CommandSeen& seen, Date day) {
  const std::string stem = fmt::format("anyone:{}:{}:{}:", seen.thread.name(), seen.user, format_date(day));
  return {stem + "1", stem + "2", stem + "3"};
}

Decision reply_to_anyone(const Bot& bot, const CommandSeen& seen, const std::string& markdown) {
  return [&bot, seen, markdown] {
    const auto keys = keys_of_replies_to_anyone(seen, date_of(bot.clock.wall_time()));
    const auto key = std::find_if(keys.begin(), keys.end() - 1,
                                  [&](const std::string& used) { return !bot.store.has_message(used); });
    bot.store.send(*key, CommentMessage{seen.thread, quoting_command(seen.line, seen.user, markdown)});
  };
}

Decision reply_to(const Bot& bot, const CommandSeen& seen, const std::string& markdown) {
  return [&bot, seen, markdown] {
    bot.store.send(*identity_of(seen),
                   CommentMessage{seen.thread, quoting_command(seen.line, seen.user, markdown)});
  };
}

void record_command(const Bot& bot, const CommandSeen& seen, const PullRequest* pull) {
  PullState state = bot.store.pull_state(seen.thread);
  state.last_command_time = seen.written;
  state.last_comment = seen.comment;
  if (pull != nullptr) {
    state.update_from(*pull);
  }
  bot.store.save(state);
}

}  // namespace proctor
