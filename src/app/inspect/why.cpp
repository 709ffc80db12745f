#include "app/inspect/why.hpp"

#include <algorithm>

#include "app/machine.hpp"
#include "app/typed_paths.hpp"
#include "base/text.hpp"
#include "report/why_text.hpp"

namespace proctor {

Result<ExplainedTests> explain_matching_tests(const Catalog& catalog, const std::string& query,
                                              std::optional<size_t> limit, const AskingMachine& machine) {
  auto index = std::make_unique<const TestIndex>(catalog);
  const TestResolver resolver(*index, machine.paths);
  auto tests = find_tests(resolver, query);
  const size_t matches = tests.size();
  if (matches == 0) {
    return fail(ErrorKind::not_found, explain_no_match(resolver, query));
  }
  tests.resize(std::min(matches, limit.value_or(matches)));
  auto explanations =
      explain_tests(*index, tests, machine.gpus ? std::optional(machine.gpus()) : std::nullopt);
  return ExplainedTests{std::move(index), std::move(explanations), matches};
}

UseCaseResult<WhyResult> explain_why(const Project& project, const WhyRequest& request,
                                     Diagnostics& diagnostics) {
  constexpr size_t k_most_explained = 200;
  auto catalog = std::make_unique<const Catalog>(load_catalog(project, diagnostics));
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const auto gpus = [&] {
    return load_inventory(request.inventory, catalog->config.project.gpu_types, false, diagnostics).gpus;
  };
  auto tests = explain_matching_tests(*catalog, std::string(trim(request.test.value())),
                                      request.all ? std::nullopt : std::optional(k_most_explained),
                                      {path_context(project), gpus});
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  if (!tests) {
    return reject(tests.error().message);
  }
  return WhyResult{std::move(catalog), std::move(*tests)};
}

}  // namespace proctor
