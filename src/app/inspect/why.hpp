#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "check/explain.hpp"
#include "evidence/explain_reuse.hpp"
#include "options/inspect_commands.hpp"

namespace proctor {

struct ExplainedTests {
  std::unique_ptr<const TestIndex> index;  // the explanations point into it
  std::vector<Explanation> explanations;
  size_t matches = 0;  // including the tests that were not explained
};

// The machine on which the user asks. The server has none.
struct AskingMachine {
  PathContext paths;
  std::function<std::vector<Gpu>()> gpus;
};

// Explains the tests that match `query`, or the first `limit` of them. The catalog must outlive the result.
// If no test matches, the error suggests the nearest names.
Result<ExplainedTests> explain_matching_tests(const Catalog& catalog, const std::string& query,
                                              std::optional<size_t> limit, const AskingMachine& machine = {});

struct WhyResult {
  std::unique_ptr<const Catalog> catalog;  // `tests` points into it
  ExplainedTests tests;
  // For each explanation, what becomes of it in each stage. There is none if the project has no store.
  std::vector<std::vector<StageReuse>> reuse;
};

// The use case of `why`.
UseCaseResult<WhyResult> explain_why(const Project& project, const WhyRequest& request,
                                     Diagnostics& diagnostics);

}  // namespace proctor
