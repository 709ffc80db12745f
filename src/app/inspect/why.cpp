#include "app/inspect/why.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/why_text.hpp"

namespace proctor {

Result<ExplainedTests> explain_matching_tests(const Catalog& catalog, const std::string& query,
                                              std::optional<size_t> limit) {
  auto index = std::make_unique<const TestIndex>(catalog);
  auto tests = find_tests(*index, query);
  const size_t matches = tests.size();
  if (matches == 0) {
    return fail(ErrorKind::not_found, explain_no_match(*index, query));
  }
  tests.resize(std::min(matches, limit.value_or(matches)));
  auto explanations = explain_tests(*index, tests);
  return ExplainedTests{std::move(index), std::move(explanations), matches};
}

UseCaseResult<WhyResult> explain_why(const Project& project, const WhyRequest& request,
                                     Diagnostics& diagnostics) {
  constexpr size_t k_most_explained = 20;
  auto catalog = std::make_unique<const Catalog>(load_catalog(project, diagnostics));
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  auto tests = explain_matching_tests(*catalog, std::string(trim(request.test.value())),
                                      request.all ? std::nullopt : std::optional(k_most_explained));
  if (!tests) {
    return reject(tests.error().message);
  }
  return WhyResult{std::move(catalog), std::move(*tests)};
}

}  // namespace proctor
