#include "server/waivers/current_failures.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/reported_failures.hpp"
#include "store/store.hpp"

namespace proctor {
namespace {

// The limit is for each command, so that the runs after pushes do not crowd out a nightly one.
constexpr int k_most_runs_of_a_command = 5;
constexpr size_t k_most_runs_read = 25;

// The run of a bisection tests an old commit, and that of `verify_waivers` ignores the waivers.
bool shows_present_state(const BotRun& run) {
  return run.thread.pull != 0 || run.is_post_merge() || (run.schedule && !run.schedule->verifies_waivers);
}

Result<std::vector<RunRecord>> recent_runs(const Bot& bot, const Thread& thread, const std::string& branch) {
  std::vector<RunId> ids;
  std::map<std::string, int> counts;
  for (const BotRun& run : bot.store.runs_of(thread)) {
    if (run.begun && run.revision.branch == branch && shows_present_state(run) &&
        ++counts[run.command] <= k_most_runs_of_a_command && ids.size() < k_most_runs_read) {
      ids.push_back(run.id);
    }
  }
  return Store::open(bot.config.store_folder(thread.repository))
      .and_then([&](Store&& store) -> Result<std::vector<RunRecord>> {
        std::vector<RunRecord> records;
        for (const RunId id : ids) {
          auto record = store.load(id);
          if (!record) {
            return fail(record.error());
          }
          if (*record) {
            records.push_back(std::move(**record));
          }
        }
        return records;
      });
}

}  // namespace

std::vector<CurrentFailure> newest_failures(const std::vector<RunRecord>& runs, const GpuTypes& types) {
  std::vector<CurrentFailure> current;
  std::set<std::pair<std::string, std::string>> settled;  // a stage without its shard number, and a test
  for (const RunRecord& run : runs) {
    std::map<std::string, std::string> groups;
    for (const StageRecord& stage : run.stages) {
      groups[stage.header.name] = stage.header.group;
    }
    for (ReportedFailure& failure : failures_of_run(run, types)) {
      const std::string& group = groups[failure.stage];
      if (!settled.contains({group, failure.entry}) && !settled.contains({group, failure.test})) {
        current.push_back({std::move(failure), run.header.id});
      }
    }
    for (const StageRecord& stage : run.stages) {
      for (const TestRecord& test : stage.tests) {
        if (!is_missing(test.result.outcome) && test.result.outcome != Outcome::waived) {
          settled.emplace(stage.header.group, test.id);
        }
      }
    }
  }
  return current;
}

Result<std::vector<CurrentFailure>> current_failures(const Bot& bot, const WaiverRequest& request,
                                                     const GpuTypes& types) {
  std::vector<CurrentFailure> all;
  for (const int pull : std::set{0, request.is_command() ? request.thread.pull : 0}) {
    const auto runs = recent_runs(bot, {request.thread.repository, pull}, request.branch);
    if (!runs) {
      return fail(runs.error());
    }
    for (CurrentFailure& failure : newest_failures(*runs, types)) {
      failure.pull = pull;
      all.push_back(std::move(failure));
    }
  }
  return all;
}

}  // namespace proctor
