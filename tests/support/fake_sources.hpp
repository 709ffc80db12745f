#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/checkout/sources.hpp"
#include "support/project.hpp"

namespace proctor::testing {

// Plans every commit from the same files in memory, with the real planner and without git.
class FakeSources final : public Sources {
 public:
  Result<FetchedPull> fetch(const Repository& /*repository*/, const PullRequest& pull,
                            const std::string& base) override {
    return call("fetch " + pull.head).map([&] {
      const std::string target = base.empty() ? tip : base;
      const std::string merge = "merge of " + pull.head + " into " + target;
      return FetchedPull{{pull.head, pull.branch, target, merge, "tree of " + merge}, conflicts};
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
  Result<Preparation> plan(const Repository& /*repository*/, const Revision& revision,
                           const RunOptions& options) override {
    return call("plan " + revision.commit).map([&] {
      Preparation prepared{.review = review};
      Planning planning{std::make_unique<Catalog>(load(files, prepared.diagnostics))};
      if (!prepared.diagnostics.has_errors()) {
        planning.plan = make_plan(*planning.catalog, {options.selection}, prepared.diagnostics);
      }
      if (!prepared.diagnostics.has_errors()) {
        prepared.planning = std::move(planning);
      }
      return prepared;
    });
  }
  Result<CommitDifference> compare(const Repository& /*repository*/, const PullRequest& /*pull*/,
                                   const std::string& commit) override {
    return call("compare " + commit).map([&] { return difference; });
  }
  bool edits_only_waivers(const Repository& /*repository*/, const PullRequest& pull) override {
    return call("list changes of " + pull.head) && difference.files == Names{"waives/waives.txt"};
  }

  Files files{.stages = "- {name: CPU-One, list: plain}\n- {name: CPU-Two, list: plain}\n", .plain = "./a\n"};
  std::string tip = std::string(40, 'f');  // of every target branch
  std::optional<std::vector<std::string>> conflicts;
  Review review;
  CommitDifference difference;
  std::optional<Error> error;  // while it is set, every call fails with it
  std::vector<std::string> log;

 private:
  Result<> call(const std::string& what) {
    log.push_back(what);
    return error ? fail(*error) : Result<>{};
  }
};

}  // namespace proctor::testing
