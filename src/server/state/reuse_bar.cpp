#include "server/state/reuse_bar.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

std::string reuse_bar_key(const Thread& thread) {
  return "reuse-barred-after:" + thread.name();
}

}  // namespace

void bar_reuse(BotStore& store, const Thread& thread) {
  store.set_value(reuse_bar_key(thread), std::to_string(store.last_run_id()));
}

// A run that failed may have stopped before it reached every test.
bool is_reuse_barred(BotStore& store, const Thread& thread) {
  const auto after = parse_integer(store.value(reuse_bar_key(thread)));
  return after && std::ranges::none_of(store.runs_of(thread), [&](const BotRun& run) {
           return run.id > *after && run.full && run.verdict == Verdict::passed;
         });
}

}  // namespace proctor
