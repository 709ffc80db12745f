#include "server/state/reuse_audit.hpp"

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr const char* k_reuse_misses_key = "reuse-missed";

}  // namespace

std::vector<std::string> owners_to_audit(BotStore& store, const BotRun& run, WallTime since) {
  std::vector<std::string> owners;
  for (const PullState& pull : store.pulls_merged_since(run.thread.repository, since)) {
    if (pull.branch == run.revision.branch) {
      owners.push_back(owner_of_pull(pull.thread.pull));
    }
  }
  return owners;
}

std::int64_t reuse_misses(BotStore& store) {
  return parse_integer(store.value(k_reuse_misses_key)).value_or(0);
}

void add_reuse_misses(BotStore& store, std::int64_t count) {
  store.set_value(k_reuse_misses_key, std::to_string(reuse_misses(store) + count));
}

}  // namespace proctor
