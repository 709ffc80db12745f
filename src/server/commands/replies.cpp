#include "server/commands/replies.hpp"

#include <fmt/core.h>

#include "base/date.hpp"
#include "report/markdown_text.hpp"

namespace proctor {
namespace {

std::string quoting(const CommandSeen& seen, const std::string& markdown) {
  return fmt::format("> {} by {}\n\n{}", inline_code(seen.line), inline_code(seen.user), markdown);
}

}  // namespace

Decision reply_to_anyone(const Bot& bot, const CommandSeen& seen, const std::string& markdown) {
  return [&bot, seen, markdown] {
    constexpr int k_most_a_day = 3;
    const std::string stem = fmt::format("anyone:{}:{}:{}:", seen.thread.name(), seen.user,
                                         format_date(date_of(bot.clock.wall_time())));
    int number = 1;
    while (number < k_most_a_day && bot.store.has_message(stem + std::to_string(number))) {
      ++number;
    }
    bot.store.send(stem + std::to_string(number), CommentMessage{seen.thread, quoting(seen, markdown)});
  };
}

Decision reply_to(const Bot& bot, const CommandSeen& seen, const std::string& markdown) {
  return [&bot, seen, markdown] {
    bot.store.send(*identity_of(seen), CommentMessage{seen.thread, quoting(seen, markdown)});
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
