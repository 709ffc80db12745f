#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/checkout/sources.hpp"
#include "support/project.hpp"

namespace proctor::testing {

// Plans commits from files in memory, with the real planner and without git.
class FakeSources final : public Sources {
 public:
  Result<FetchedPull> fetch(const Repository& repository, const PullRequest& pull,
                            const std::string& base) override {
    return call("fetch " + pull.head).map([&] {
      const std::string target = base.empty() ? tip : base;
      Revision revision{pull.head, pull.branch, target};
      if (repository.test == TestedCommit::merge) {
        revision.merge = "merge of " + pull.head + " into " + target;
      }
      revision.tree = "tree of " + revision.tested();
      return FetchedPull{revision, conflicts};
    });
  }
  Result<Revision> fetch_push(const Repository& /*repository*/, const BranchPushed& push) override {
    return call("fetch " + push.branch).map([&] {
      return Revision{.commit = push.commit, .branch = push.branch, .tree = "tree of " + push.commit};
    });
  }
  Result<Revision> fetch_group(const Repository& /*repository*/, const std::string& commit,
                               const std::string& ref, const std::string& branch) override {
    return call("fetch " + ref).map([&] {
      return Revision{commit, branch, tip, commit, "tree of " + commit};
    });
  }
  Result<BranchTips> branch_tips(const Repository& /*repository*/) override {
    return call("list branches").map([&] { return branches; });
  }
  Result<Preparation> plan(const Repository& /*repository*/, const Revision& revision,
                           const RunOptions& options, const GateQuery& query) override {
    return call("plan " + revision.commit).map([&] { return prepare(revision, options, query); });
  }
  Result<CommitDifference> compare(const Repository& /*repository*/, const PullRequest& /*pull*/,
                                   const std::string& commit) override {
    return call("compare " + commit).map([&] { return difference; });
  }
  bool edits_only_waivers(const Repository& /*repository*/, const PullRequest& pull) override {
    return call("list changes of " + pull.head) && difference.files == Names{"waives/waives.txt"};
  }

  // Returns what `files_at` is asked for. A head that is tested alone still has its target's waivers.
  static std::string name_of(const Revision& revision) {
    return revision.merge.empty() && !revision.target.empty()
               ? "head of " + revision.commit + " against " + revision.target
               : revision.tested();
  }

  Files files{.stages = "- {name: CPU-One, list: plain}\n- {name: CPU-Two, list: plain}\n", .plain = "./a\n"};
  // If set, this gives the files of each commit or merge in place of `files`.
  std::function<Files(const std::string& commit)> files_at;
  // If this is not set, no test has a fingerprint.
  std::function<TestForecast(const Revision&, const PlannedTest&)> forecast;
  std::string tip = std::string(40, 'f');  // of every target branch
  BranchTips branches;
  std::optional<std::vector<std::string>> conflicts;
  Review review;
  CommitDifference difference;
  std::optional<Error> error;  // while it is set, every call fails with it
  std::vector<std::string> log;

 private:
  Preparation prepare(const Revision& revision, const RunOptions& options, const GateQuery& query) const;
  Result<> call(const std::string& what) {
    log.push_back(what);
    return error ? fail(*error) : Result<>{};
  }
};

}  // namespace proctor::testing
