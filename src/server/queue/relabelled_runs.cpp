#include "server/queue/relabelled_runs.hpp"

#include "server/queue/run_comment.hpp"

namespace proctor {

void revise_comments(BotStore& store, GateKeeper keeper, const std::vector<Relabelled>& runs) {
  for (const Relabelled& relabelled : runs) {
    // A run from the command line may share the repository's store.
    const auto run = store.run(relabelled.after.header.id);
    const auto gate = run ? store.gate().commit(run->thread.repository, run->revision.commit) : std::nullopt;
    if (gate && gate->comment && keeper.keep_comment(*run, with_new_labels(*gate->comment, relabelled))) {
      keeper.publish(run->thread.repository, run->revision.commit);
    }
  }
}

}  // namespace proctor
